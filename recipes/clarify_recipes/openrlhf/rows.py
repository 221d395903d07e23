"""The two things that OpenRLHF does not tell an executor: its settings, and the step."""

import msgspec
from filelock import FileLock

from clarify_env.runs.folder import storage_errors
from clarify_recipes.plan import Layout


class Label(msgspec.Struct, frozen=True):
    """A row's label. It leads to the plan, so a cluster's workers need no variable of ours."""

    folder: str
    row: int
    responder: str


class StepCounter:
    """Counts the questions started by all engines. A step's questions all start before the next one's."""

    def __init__(self, layout: Layout, questions_per_step: int) -> None:
        self._path = layout.root / "questions-started"
        self._lock = FileLock(layout.root / "questions-started.lock")
        self._questions_per_step = questions_per_step

    def restart(self, *, after: int) -> None:
        """Count on from the end of a step."""
        self._path.write_text(str(after * self._questions_per_step))

    def start_question(self) -> int:
        """Count one more, and give the step that it belongs to, from 1."""
        with storage_errors(f"count steps in {self._path}"), self._lock:
            started = int(self._path.read_text())
            self._path.write_text(str(started + 1))
        return started // self._questions_per_step + 1
