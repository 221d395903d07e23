"""Which feedback a turn gets, and the responder's words that it may quote."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from clarify_env.chat import CONTROL_TOKEN
from clarify_env.peaks import Peaks
from clarify_env.reward import Verdict
from clarify_env.rollout import Rollout
from clarify_env.settings import Settings

FeedbackKind = Literal["none", "early", "late", "format"]


class Quote(NamedTuple):
    """The tokens `start:end` of one rollout, as feedback quotes them."""

    rollout: int
    start: int
    end: int
    text: str


def feedback_kind(verdict: Verdict | None) -> FeedbackKind:
    """A failed early test comes before a failed late one. An action that was not scored has no verdict."""
    if verdict is None:
        return "format"
    if not verdict.early:
        return "early"
    return "none" if verdict.late else "late"


def early_quote(rollouts: Sequence[Rollout], peaks: Sequence[Peaks], settings: Settings) -> Quote:
    """The tokens before the early peak, in the rollout whose peak position is the (lower) median."""
    by_position = sorted(range(len(peaks)), key=lambda index: peaks[index].early_position)
    median = by_position[(len(peaks) - 1) // 2]
    before_peak = int(peaks[median].early_position) - 1
    tokens = rollouts[median].tokens[: max(before_peak, (settings.smoothing_window + 1) // 2)]
    start, characters = len(tokens), 0
    while start > 0 and characters < settings.max_feedback_chars:
        start -= 1
        characters += len(tokens[start])
    text = CONTROL_TOKEN.sub(" ", "".join(tokens[start:]))[-settings.max_feedback_chars :]
    return Quote(median, start, len(tokens), text)
