"""One responder's greedy responses, each sampled once and kept in the journal."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from clarify_env.chat import Message, user
from clarify_env.concurrency import Countdown, map_in_order
from clarify_env.early_stop import EarlyStop
from clarify_env.errors import LogprobsError, ResponderError, UnscorableQuestionError
from clarify_env.evaluation.outcome import Outcome, Response, UncountedError, response_of
from clarify_env.questions import Question
from clarify_env.responders import Request, Responder
from clarify_env.responders.completion import complete
from clarify_env.rollout import Rollout
from clarify_env.runs.journal import Journal
from clarify_env.scorer import Scorer
from clarify_env.seeds import digest

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Candidate:
    """A responder to evaluate.

    Attributes:
        responder: The model.
        name: What the report calls it. Unset, the model's name with its effort or thinking.
        parameters: P_r of Eq. 13, its active parameters in billions. Known for the paper's models.
    """

    responder: Responder
    name: str | None = None
    parameters: float | None = None


class Sitting:
    """Puts questions to one responder. Items are keyed by their prompt, so equal prompts cost once."""

    def __init__(self, place: int, scorer: Scorer, journal: Journal, seed: int, countdown: Countdown) -> None:
        self.scorer = scorer
        self.journal = journal
        self.seed = seed
        self._place = place
        self._countdown = countdown

    async def each(self, items: Sequence[T], work: Callable[[T], Awaitable[R]]) -> list[R]:
        """Work through items at the pace that keeps the responder busy."""
        return await map_in_order(items, work, self.scorer.responder.requests_to_fill(1))

    async def outcome(self, question: Question, clarification: str | None = None) -> Outcome:
        """The graded response to a question, bare or clarified."""
        return Outcome.of(question, *await self.response(question, clarification), clarification)

    async def response(
        self,
        question: Question,
        clarification: str | None = None,
        *,
        with_entropy: bool = False,
        early_stop: EarlyStop | None = None,
    ) -> tuple[Response, str]:
        """A response and its key. It counts as one step of progress."""
        chat = [user(self.scorer.templates.prompt(question, clarification))]
        top_logprobs = self.scorer.settings.top_logprobs if with_entropy or early_stop else 0

        async def sample() -> Rollout:
            request = Request(
                chat, 1, 0.0, await self.scorer.token_cap(question), 0, top_logprobs, early_stop
            )
            return (await self.scorer.responder.sample(request))[0]

        item = self._item(chat, top_logprobs, early_stop)
        known = ("response", item) in self.journal
        response = await self._stored(item, chat, sample, early_stop)
        self._countdown.step(needed_work=not known)
        return response, item

    async def follow_up(self, question: Question, chat: Sequence[Message]) -> tuple[Response, str]:
        """The reply to a longer chat about a question, and its key."""

        async def sample() -> Rollout:
            cap = await self.scorer.token_cap(question)
            return await complete(self.scorer.responder, chat, temperature=0, max_tokens=cap, seed=0)

        item = self._item(chat, 0, None)
        return await self._stored(item, chat, sample, None), item

    def _item(self, *request: object) -> str:
        return digest(self._place, *request)[:24]

    async def _stored(
        self,
        item: str,
        chat: Sequence[Message],
        sample: Callable[[], Awaitable[Rollout]],
        early_stop: EarlyStop | None,
    ) -> Response:
        responder = self.scorer.responder

        async def compute() -> Response:
            try:
                rollout = await sample()
            except UnscorableQuestionError as error:
                return Response(error=str(error))
            read = rollout.prompt_length or await responder.count_tokens(chat)
            return response_of(rollout, read, early_stop)

        try:
            return await self.journal.once(("response", item), Response, compute)
        except (LogprobsError, UncountedError):
            raise
        except ResponderError as error:
            # A model that answers a greeting fails on this question alone. One that does not ends the run.
            await complete(responder, [user("Hello.")], temperature=0, max_tokens=1, seed=0)
            return Response(error=str(error))  # Not stored, so a repeated command tries it again.
