"""Sampling a question's baseline and a clarification's rollouts, and comparing them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from clarify_env.adaptive import StoppingRule
from clarify_env.cache import RolloutCache
from clarify_env.chat import user
from clarify_env.concurrency import for_each
from clarify_env.errors import ContextLengthError, UnscorableQuestionError
from clarify_env.peaks import Peaks, find_peaks
from clarify_env.questions import Question
from clarify_env.responders import Request, Responder
from clarify_env.reward import Verdict, judge
from clarify_env.rollout import Rollout
from clarify_env.seeds import derive_seed
from clarify_env.settings import Settings
from clarify_env.templates import Templates

DEFAULT_MAX_TOKENS = 32_768
# The baseline leaves up to this much of the context unused, so clarified rollouts can have the same cap.
_CLARIFICATION_TOKENS = 512
_CHAT_MARKUP_TOKENS = 96


@dataclass(frozen=True, slots=True)
class Sample:
    """The rollouts of one prompt, each with its peaks."""

    rollouts: Sequence[Rollout]
    peaks: Sequence[Peaks]

    @property
    def tokens(self) -> int:
        """The tokens of all rollouts together."""
        return sum(rollout.length for rollout in self.rollouts)

    @property
    def mean_tokens(self) -> float:
        """The mean length of a rollout."""
        return self.tokens / len(self.rollouts)

    @property
    def cut_share(self) -> float:
        """The share of rollouts that the cap ended."""
        return fmean(rollout.cut for rollout in self.rollouts)


@dataclass(frozen=True, slots=True)
class Score:
    """A verdict and the rollouts behind it."""

    baseline: Sample
    clarified: Sample
    verdict: Verdict


@dataclass(frozen=True)
class Scorer:
    """Judges clarifications on one responder. It applies no rule on their form, which episodes do."""

    responder: Responder
    settings: Settings
    templates: Templates
    cache: RolloutCache
    stopping: StoppingRule = field(default_factory=StoppingRule)
    _caps: dict[Question, int] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def baseline_size(self) -> int:
        """How many rollouts a baseline has."""
        settings = self.settings
        return self.stopping.baseline_size(settings) if settings.adaptive else settings.rollouts

    async def baseline(self, question: Question) -> Sample:
        """The rollouts of the bare question, sampled on first need and then read from the cache."""
        cap = await self.token_cap(question)
        baseline = await self.cached_sample(question, None, self.baseline_size, cap)
        if baseline.cut_share > 0.5 and self.settings.max_tokens is None:
            raise UnscorableQuestionError(
                f"{baseline.cut_share:.0%} of this question's baseline rollouts were cut at "
                f"{cap:,} tokens, so they have no true late peak. Give the model a longer "
                f"context, or set max_tokens to score them as they are."
            )
        return baseline

    async def cached_sample(
        self, question: Question, clarification: str | None, n: int, max_tokens: int
    ) -> Sample:
        """The first `n` of a prompt's independent rollouts. A bare question's begin with its baseline."""
        prompt = self.templates.prompt(question, clarification)
        request = self._request(prompt, n, max_tokens, derive_seed("baseline", prompt))
        rollouts = await self.cache.sample(self.responder, request)
        return Sample(rollouts, self._peaks(rollouts))

    async def score(
        self, question: Question, clarification: str, baseline: Callable[[], Awaitable[Sample]], seed: int
    ) -> Score:
        """Sample the clarified question afresh, and judge it against what `baseline` gives."""
        prompt = self.templates.prompt(question, clarification)
        request = self._request(prompt, 0, await self.token_cap(question), seed)
        rollouts: list[Rollout] = []
        peaks: list[Peaks] = []

        async def draw(wave: int) -> None:
            drawn = await self.responder.sample(replace(request, n=wave, seed=seed + len(rollouts)))
            rollouts.extend(drawn)
            peaks.extend(self._peaks(drawn))

        # Under the user's own cap a baseline is never refused, so the first wave need not wait for it.
        if self.settings.max_tokens is not None:
            both: list[Callable[[], Awaitable[object]]] = [baseline, lambda: draw(self._next_wave([], []))]
            await for_each(both, lambda start: start(), at_once=2)
        bare = await baseline()
        while wave := self._next_wave(bare.peaks, peaks):
            await draw(wave)
        return Score(bare, Sample(rollouts, peaks), judge(bare.peaks, peaks, self.settings.late_test))

    async def fits(self, question: Question, clarification: str) -> bool:
        """Whether the clarified prompt leaves its rollouts as much room as the baseline's have."""
        cap = await self.token_cap(question)
        room = await self._room(self.templates.prompt(question, clarification))
        return room is None or room >= cap

    async def token_cap(self, question: Question) -> int:
        """The cap on this question's rollouts, bare or clarified."""
        if question not in self._caps:  # Counting a prompt's tokens may take a request.
            self._caps[question] = await self._find_cap(question)
        return self._caps[question]

    async def _find_cap(self, question: Question) -> int:
        wanted = self.settings.max_tokens or DEFAULT_MAX_TOKENS
        if (room := await self._room(self.templates.prompt(question))) is None:
            return wanted
        if room < 1:
            context = (await self.responder.describe()).context
            raise ContextLengthError(f"This question does not fit the model's context of {context:,} tokens.")
        return min(wanted, room - min(_CLARIFICATION_TOKENS, room // 3))

    async def _room(self, prompt: str) -> int | None:
        context = (await self.responder.describe()).context
        if context is None:
            return None
        # No token is shorter than a byte, so a prompt far from the limit needs no counting.
        size = len(prompt.encode(errors="replace"))
        if size + 2 * _CLARIFICATION_TOKENS + (self.settings.max_tokens or DEFAULT_MAX_TOKENS) <= context:
            return context - size - _CLARIFICATION_TOKENS
        counted = await self.responder.count_tokens([user(prompt)])
        return context - (counted or size // 2 + _CHAT_MARKUP_TOKENS)  # A cautious guess, if it cannot count.

    def _next_wave(self, baseline: Sequence[Peaks], drawn: Sequence[Peaks]) -> int:
        if self.settings.adaptive:
            return self.stopping.next_wave(baseline, drawn, self.settings)
        return self.settings.rollouts - len(drawn)

    def _request(self, prompt: str, n: int, max_tokens: int, seed: int) -> Request:
        return Request(
            [user(prompt)], n, self.settings.temperature, max_tokens, seed, self.settings.top_logprobs
        )

    def _peaks(self, rollouts: Sequence[Rollout]) -> list[Peaks]:
        return [find_peaks(rollout.entropy, self.settings) for rollout in rollouts]
