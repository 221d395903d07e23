"""What a method is, and those that only append text: nothing, a fixed line, or an agent's clarification."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from clarify_env.agent import Agent
from clarify_env.errors import ContextLengthError
from clarify_env.evaluation.benchmark import Benchmark
from clarify_env.evaluation.outcome import Outcome
from clarify_env.evaluation.sitting import Sitting
from clarify_env.oneshot import Clarification, OneShot
from clarify_env.questions import Question
from clarify_env.seeds import digest


@dataclass(frozen=True)
class Prepared:
    """A method made ready for one responder and benchmark.

    Attributes:
        answer: Gives a question's outcome, through exactly one `Sitting.response`.
        tuned: What tuning found, in words.
        tuning_tokens: The tokens that were generated to find it.
    """

    answer: Callable[[Question], Awaitable[Outcome]]
    tuned: str | None = None
    tuning_tokens: int = 0


@dataclass(frozen=True)
class Method:
    """Pure: the bare question, against which the others are measured. They derive from it."""

    name: str = "pure"

    def applies_to(self, benchmark: Benchmark) -> bool:
        """Whether it has a row for this benchmark."""
        return True

    def tuning_responses(self, benchmarks: Sequence[Benchmark], seed: int) -> int:
        """How many responses `prepare` asks for. This is where a method refuses, before any is sampled."""
        return 0

    async def try_out(self, sitting: Sitting) -> None:
        """Refuse a responder that cannot run this method, before another method has spent tokens on it."""

    async def prepare(self, sitting: Sitting, benchmarks: Sequence[Benchmark]) -> Mapping[str, Prepared]:
        """Get ready for each benchmark that it applies to, by name."""
        return {benchmark.name: Prepared(partial(self._answer, sitting)) for benchmark in benchmarks}

    async def _answer(self, sitting: Sitting, question: Question) -> Outcome:
        return await sitting.outcome(question)


@dataclass(frozen=True, kw_only=True)
class FixedText(Method):
    """A cheap trick: the same text appended to every question. Each agent is compared with these too."""

    text: str

    async def _answer(self, sitting: Sitting, question: Question) -> Outcome:
        return await sitting.outcome(question, self.text)


@dataclass(frozen=True, kw_only=True)
class AgentMethod(Method):
    """An agent's first clarification. One that is unusable leaves the question as it is.

    Attributes:
        agent: Who writes.
        identity: JSON values that change whenever the agent does, as its clarifications are stored.
        trained_on: The marks of its training questions, which no method is then scored on.
        parameters: P_o of Eq. 13, in billions. Known for the paper's model.
    """

    agent: Agent
    identity: Mapping[str, Any]
    trained_on: frozenset[str] = frozenset()
    parameters: float | None = None

    async def _answer(self, sitting: Sitting, question: Question) -> Outcome:
        scorer = sitting.scorer
        target = (await scorer.responder.describe()).name
        one_shot = OneShot(self.agent, target, scorer.settings, scorer.templates, sitting.seed)

        async def clarify() -> Clarification:
            written = await one_shot(question)
            with suppress(ContextLengthError):  # The question alone is too long, as its response will say.
                if written.text and not await scorer.fits(question, written.text):
                    return Clarification(None, "it is too long for the model's context", written.tokens)
            return written

        key = ("clarification", digest(self.identity, target, question)[:24])
        written = await sitting.journal.once(key, Clarification, clarify)
        outcome = await sitting.outcome(question, written.text)
        return replace(outcome, unusable=written.text is None, agent_tokens=written.tokens)
