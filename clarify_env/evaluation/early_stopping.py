"""Early-Stop as the paper runs it: generation ends once entropy has stayed under the model's own mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from clarify_env.chat import assistant, user
from clarify_env.early_stop import EarlyStop
from clarify_env.errors import SettingsError
from clarify_env.evaluation.benchmark import Benchmark
from clarify_env.evaluation.methods import Method, Prepared
from clarify_env.evaluation.outcome import Outcome, Response, tuning_failures
from clarify_env.evaluation.sitting import Sitting
from clarify_env.questions import Question
from clarify_env.responders import Request

_DEMAND = "Stop reasoning there. Reply with the answer line alone, in the form that was asked for."
# Chat templates drop an earlier turn's thinking block, and the model must see what it wrote.
_THINKING_MARKUP = re.compile(r"</?think>|<\|channel\|>\w+<\|message\|>|<\|end\|><\|start\|>assistant")


@dataclass(frozen=True, kw_only=True)
class EarlyStopping(Method):
    """Out of domain, the threshold is the mean of the in-domain benchmarks' thresholds.

    Attributes:
        threshold: In nats. Unset, the mean entropy of all tokens in greedy responses to training questions.
        patience: How many tokens in a row must be under it.
        questions: How many training questions of each benchmark set the threshold.
        force_answer: Whether a stopped response is asked for its answer, in a second request whose
            tokens count. Otherwise it has none.
    """

    name: str = "early-stop"
    threshold: float | None = None
    patience: int = 50
    questions: int = 100
    force_answer: bool = False

    def tuning_responses(self, benchmarks: Sequence[Benchmark], seed: int) -> int:
        if self.threshold is not None:
            return 0
        if not any(benchmark.in_domain for benchmark in benchmarks):
            raise SettingsError(
                f"{self.name} takes its threshold from the training side of an in-domain benchmark, and "
                "there is none. Add one, or give --early-stop-threshold."
            )
        return sum(len(b.for_tuning(self.questions, seed)) for b in benchmarks if b.in_domain)

    async def try_out(self, sitting: Sitting) -> None:
        top_logprobs = sitting.scorer.settings.top_logprobs
        await sitting.scorer.responder.sample(
            Request([user("Hello.")], 1, 0.0, 8, 0, top_logprobs, EarlyStop(0))
        )

    async def prepare(self, sitting: Sitting, benchmarks: Sequence[Benchmark]) -> Mapping[str, Prepared]:
        measured = {
            benchmark.name: await self._mean_entropy(sitting, benchmark)
            for benchmark in benchmarks
            if benchmark.in_domain and self.threshold is None
        }
        elsewhere = fmean(own[0] for own in measured.values()) if self.threshold is None else self.threshold
        prepared = {}
        for benchmark in benchmarks:
            threshold, tokens, remark = measured.get(benchmark.name, (elsewhere, 0, ""))
            answer = partial(self._stopped_answer, sitting, EarlyStop(threshold, self.patience))
            prepared[benchmark.name] = Prepared(answer, f"threshold {threshold:.4f} nats{remark}", tokens)
        return prepared

    async def _mean_entropy(self, sitting: Sitting, benchmark: Benchmark) -> tuple[float, int, str]:
        """The mean, the tokens behind it, and a remark on failures."""

        async def measure(question: Question) -> Response:
            return replace((await sitting.response(question, with_entropy=True))[0], text="")

        responses = await sitting.each(benchmark.for_tuning(self.questions, sitting.seed), measure)
        remark = tuning_failures(responses, f"{self.name} on {benchmark.name}")
        lengths = [response.tokens for response in responses]
        return fmean([response.mean_entropy or 0.0 for response in responses], lengths), sum(lengths), remark

    async def _stopped_answer(self, sitting: Sitting, rule: EarlyStop, question: Question) -> Outcome:
        stopped, item = await sitting.response(question, early_stop=rule)
        if not (self.force_answer and stopped.stopped_early):
            return Outcome.of(question, stopped, item, None)
        so_far = _THINKING_MARKUP.sub("", stopped.text)
        chat = [user(sitting.scorer.templates.prompt(question)), assistant(so_far), user(_DEMAND)]
        forced, item = await sitting.follow_up(question, chat)
        graded = Outcome.of(question, forced, item, None)
        both = replace(
            graded.response,
            tokens=stopped.tokens + forced.tokens,
            prompt_tokens=forced.prompt_tokens and forced.prompt_tokens + (stopped.prompt_tokens or 0),
            stopped_early=True,
        )
        return Outcome(both, graded.prediction, graded.correct, graded.ending, item)
