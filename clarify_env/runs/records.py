"""What a run folder stores. `docs/run-format.md` describes each field."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from clarify_env.feedback import FeedbackKind, feedback_kind
from clarify_env.questions import Question
from clarify_env.reward import Verdict
from clarify_env.seeds import digest
from clarify_env.settings import Settings
from clarify_env.templates import Templates

FORMAT = 1
CONFIG, EPISODES, TRACES = "config.json", "episodes.jsonl", "traces.bin"

Span = tuple[int, int]
"""The offset and size of one frame in the traces file."""


def questions_fingerprint(questions: Sequence[object]) -> dict[str, Any]:
    """What a config keeps of its questions, to notice a changed set."""
    return {"count": len(questions), "sha256": digest(list(questions))}


class RunConfig(msgspec.Struct, frozen=True, kw_only=True):
    """Everything that decides a run's results. A resume must match it."""

    format: int = FORMAT
    settings: Settings
    templates: Templates
    responder: dict[str, Any]
    agent: dict[str, Any]
    questions: dict[str, Any]
    seed: int
    reward_fn: str | None = None
    rescored_from: Settings | None = None

    def default_folder(self) -> Path:
        """A name made from the config, so that only a repeated command finds its run again."""
        return Path("runs", digest(self)[:8])


class SampleRecord(msgspec.Struct, frozen=True, gc=False):
    """Totals over the rollouts of one prompt, and where the rollouts are."""

    rollouts: int
    tokens: int
    cut: int
    trace: Span

    @property
    def mean_tokens(self) -> float:
        """The mean length of a rollout."""
        return self.tokens / self.rollouts


class TurnRecord(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One turn. Its long texts are in the episode's `Dialogue`."""

    clarification: str
    reward: float
    verdict: Verdict | None = None
    sample: SampleRecord | None = None
    problem: str | None = None
    reused: bool = False

    @property
    def feedback_kind(self) -> FeedbackKind:
        """`none` when the clarification qualified."""
        return feedback_kind(self.verdict)


class EpisodeRecord(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One line of the episodes file."""

    format: int
    question: Question
    model: str
    seed: int
    reward: float | None
    turns: tuple[TurnRecord, ...]
    dialogue: Span
    baseline: SampleRecord | None = None
    error: str | None = None
    step: int | None = None

    @property
    def qualified(self) -> bool:
        """Whether the last clarification passed both tests."""
        return bool(self.turns) and self.turns[-1].feedback_kind == "none"


class Exchange(msgspec.Struct, frozen=True):
    """An agent's whole output, the exact feedback, and the (rollout, start, end) of the tokens quoted."""

    action: str
    feedback: str
    quoted: tuple[int, int, int] | None


class Dialogue(msgspec.Struct, frozen=True):
    """All that the agent saw and wrote in an episode."""

    instruction: str
    exchanges: tuple[Exchange, ...]
