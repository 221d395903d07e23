"""An episode as the one token sequence that a trainer learns from. Both trainers use it."""

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from clarify_env.chat import assistant
from clarify_env.episode import Episode
from clarify_env.errors import ContextLengthError, SettingsError
from clarify_env.responders.tokenizer import ChatFormat
from clarify_env.settings import ModelOptions
from clarify_recipes.recipe import Training

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


class Generation(NamedTuple):
    """The tokens of one turn, which end with a stop token unless they were `cut`."""

    ids: Sequence[int]
    cut: bool
    logprobs: Sequence[float] | None = None


class PolicyChat:
    """The chat template of the model being trained, and the room that its episodes have."""

    def __init__(self, tokenizer: "PreTrainedTokenizerBase", training: Training) -> None:
        self._tokenizer = tokenizer
        self._format = ChatFormat(tokenizer, ModelOptions(), None)
        self._longest_prompt = training.context - training.turn_tokens

    def has_room(self, prompt_tokens: int) -> bool:
        """Whether a whole turn can follow. A shortened one would be judged unfairly."""
        return prompt_tokens <= self._longest_prompt

    def opening(self, episode: Episode) -> list[int]:
        """The first prompt, which is never cut."""
        ids = self._format.encode(episode.chat[:1])
        if not self.has_room(len(ids)):
            raise ContextLengthError(
                f"Its instruction takes {len(ids):,} tokens, and training.context leaves "
                f"{self._longest_prompt:,} before a turn."
            )
        return ids

    def action(self, prompt: Sequence[int], generation: Generation) -> str:
        """What the policy wrote, without its stop token."""
        return self._format.rollout(prompt, generation.ids, None, generation.cut).text

    def bridge(self, episode: Episode, generation: Generation) -> list[int]:
        """What the template puts between the last action and the next: a turn's end, feedback, a header."""
        marker = uuid.uuid4().hex
        *earlier, _, feedback = episode.chat
        _, found, after = self._format.render([*earlier, assistant(marker), feedback]).partition(marker)
        if not found:
            raise SettingsError("The agent's chat template drops earlier replies. Train with max_turns=1.")
        ids: list[int] = self._tokenizer.encode(after, add_special_tokens=False, verbose=False)
        ended_its_turn = not generation.cut and ids[:1] == [generation.ids[-1]]
        return ids[1:] if ended_its_turn else ids


class Trajectory:
    """Continue `tokens` with the policy and `add` the result, until `done`.

    Sampled tokens are kept as they were sampled, never decoded and encoded again.

    Attributes:
        tokens: The instruction, then actions with feedback between them. It ends with an action.
        actions: The (start, end) of each action in `tokens`. Only these are trained.
        logprobs: The sampler's logprob of each token, or 0 where there is none.
        cut: Whether the token cap ended any action.
        out_of_context: Whether the episode had turns left but no room for them.
    """

    def __init__(self, episode: Episode, chat: PolicyChat) -> None:
        self.episode = episode
        self.tokens = chat.opening(episode)
        self.actions: list[tuple[int, int]] = []
        self.logprobs = [0.0] * len(self.tokens)
        self.cut = self.out_of_context = False
        self._chat = chat

    @property
    def done(self) -> bool:
        """Whether the policy has had its last turn."""
        return self.episode.done or self.out_of_context

    @property
    def reward(self) -> float:
        """The last turn's reward, however the episode ended."""
        return self.episode.turns[-1].reward

    @property
    def mask(self) -> list[int]:
        """1 for each token that the policy wrote, and 0 for the rest."""
        return [int(any(start <= i < end for start, end in self.actions)) for i in range(len(self.tokens))]

    async def add(self, generation: Generation) -> None:
        """Take a turn. If the responder fails this raises and changes nothing."""
        await self.episode.step(self._chat.action(self.tokens, generation))
        self.actions.append((len(self.tokens), len(self.tokens) + len(generation.ids)))
        self._extend(generation.ids, generation.logprobs)
        self.cut |= generation.cut
        if not self.episode.done:
            bridge = self._chat.bridge(self.episode, generation)
            self.out_of_context = not self._chat.has_room(len(self.tokens) + len(bridge))
            if not self.out_of_context:
                self._extend(bridge, None)

    def logs(self) -> dict[str, float]:
        """Figures for the trainer's curves. Every episode has the same keys, and none is NaN."""
        turns = self.episode.turns
        last = turns[-1].score
        first = next((turn.score for turn in turns if turn.score), None)
        figures = {
            "early": bool(last and last.verdict.early),
            "late": bool(last and last.verdict.late),
            "first_turn_qualified": turns[0].feedback_kind == "none",
            "turns": len(turns),
            "format_failures": sum(turn.problem is not None for turn in turns),
            "out_of_context": self.out_of_context,
            "responder_tokens": sum(t.score.clarified.tokens for t in turns if t.score and not t.reused),
            # With no usable clarification, the question would be asked as it is.
            "length_vs_baseline": first.clarified.mean_tokens / first.baseline.mean_tokens if first else 1,
        }
        return {f"clarify/{name}": float(value) for name, value in figures.items()}

    def _extend(self, ids: Sequence[int], logprobs: Sequence[float] | None) -> None:
        self.tokens = [*self.tokens, *ids]  # A new list, as the sampler may still hold the old one.
        self.logprobs += logprobs or [0.0] * len(ids)
