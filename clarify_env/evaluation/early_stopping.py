"""Early-Stop as the paper runs it: generation ends once entropy has stayed under the model's own mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from clarify_env.chat import assistant, user
from clarify_env.early_stop import EarlyStop
from clarify_env.errors import SettingsError, UnscorableQuestionError
from clarify_env.evaluation.benchmark import Benchmark
from clarify_env.evaluation.methods import Method, Prepared
from clarify_env.evaluation.sitting import Outcome, Sitting
from clarify_env.questions import Question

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

    async def prepare(self, sitting: Sitting, benchmarks: Sequence[Benchmark]) -> Mapping[str, Prepared]:
        measured = {
            benchmark.name: await self._mean_entropy(sitting, benchmark)
            for benchmark in benchmarks
            if benchmark.in_domain and self.threshold is None
        }
        elsewhere = fmean(mean for mean, _ in measured.values()) if self.threshold is None else self.threshold
        prepared = {}
        for benchmark in benchmarks:
            threshold, tokens = measured.get(benchmark.name, (elsewhere, 0))
            answer = partial(self._stopped_answer, sitting, EarlyStop(threshold, self.patience))
            prepared[benchmark.name] = Prepared(answer, f"threshold {threshold:.4f} nats", tokens)
        return prepared

    async def _mean_entropy(self, sitting: Sitting, benchmark: Benchmark) -> tuple[float, int]:
        async def measure(question: Question) -> tuple[float, int]:
            response, _ = await sitting.response(question, with_entropy=True)
            return response.mean_entropy or 0.0, response.tokens

        means, lengths = zip(
            *await sitting.each(benchmark.for_tuning(self.questions, sitting.seed), measure), strict=True
        )
        if not sum(lengths):
            raise UnscorableQuestionError(
                f"Every training question of {benchmark.name} failed in {self.name}."
            )
        return fmean(means, lengths), sum(lengths)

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
