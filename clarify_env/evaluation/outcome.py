"""What an evaluation keeps of a response, before and after it is graded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from clarify_env.early_stop import EarlyStop
from clarify_env.errors import ResponderError
from clarify_env.grading import grade
from clarify_env.questions import Question
from clarify_env.rollout import Rollout

_MOST_TUNING_FAILURES = 0.1
Ending = Literal["answered", "unparsed", "cut off", "stopped early", "failed"]


class Response(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the journal keeps of a rollout, or the reason that there is none."""

    text: str = ""
    tokens: int = 0
    prompt_tokens: int | None = None
    cut: bool = False
    stopped_early: bool = False
    mean_entropy: float | None = None
    error: str | None = None

    @property
    def lost_to(self) -> Ending | None:
        """What kept the model from finishing, if anything did."""
        if self.error is not None:
            return "failed"
        return "cut off" if self.cut else "stopped early" if self.stopped_early else None


@dataclass(frozen=True, slots=True)
class Outcome:
    """One method's graded response to one question, without its text.

    Attributes:
        response: Its counts.
        prediction: The answer that it gave, if any.
        correct: None where the question has no gold answer. A failed response is wrong.
        ending: Whether it answered, or else why not.
        item: The response's key in the journal.
        clarification: What was appended to the question.
        unusable: Whether an agent's clarification was left out.
        agent_tokens: T_o of Eq. 13.
    """

    response: Response
    prediction: str | None
    correct: bool | None
    ending: Ending
    item: str
    clarification: str | None = None
    unusable: bool = False
    agent_tokens: int = 0

    @classmethod
    def of(cls, question: Question, response: Response, item: str, clarification: str | None) -> "Outcome":
        """Grade a response. Grades are never stored, so a mended grader applies to old folders."""
        graded = grade(question, response.text, cut=response.lost_to is not None)
        correct = None if question.answer is None else graded.correct
        ending = response.lost_to or ("unparsed" if graded.prediction is None else "answered")
        counts = msgspec.structs.replace(response, text="")
        return cls(counts, graded.prediction, correct, ending, item, clarification)


class UncountedError(ResponderError):
    """The server does not say how many tokens it generated."""


def response_of(rollout: Rollout, prompt_tokens: int | None, early_stop: EarlyStop | None) -> Response:
    """The record of a rollout that was sampled under this rule, or under none."""
    if not rollout.length and (rollout.text or rollout.cut):
        raise UncountedError("The server's replies have no token count (usage), and eval will not guess one.")
    mean_entropy = float(rollout.entropy.mean()) if len(rollout.entropy) else None
    if early_stop and rollout.cut and early_stop.length_at_stop(rollout.entropy):
        # The tokens hold the reasoning, which a server may leave out of the text.
        return Response("".join(rollout.tokens), rollout.length, prompt_tokens, False, True, mean_entropy)
    return Response(rollout.text, rollout.length, prompt_tokens, rollout.cut, False, mean_entropy)


def tuning_failures(responses: Sequence[Response], what: str) -> str:
    """A remark on the responses that tuning had to do without. Too many of them are an error."""
    errors = [response.error for response in responses if response.error is not None]
    if len(errors) > _MOST_TUNING_FAILURES * len(responses):
        raise ResponderError(
            f"{len(errors)} of {len(responses)} responses for tuning {what} failed. The first: {errors[0]}"
        )
    return f"; {len(errors)} response(s) failed" if errors else ""
