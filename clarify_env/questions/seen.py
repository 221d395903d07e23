"""The questions that an agent was trained on, kept in its folder so that `eval` never scores it on them."""

from collections.abc import Iterable
from pathlib import Path

from clarify_env.questions.question import Question
from clarify_env.questions.selection import folded
from clarify_env.seeds import digest

_FILE = "trained-on.txt"


def mark(question: Question) -> str:
    """What stands for a question in that record, whatever its id, its case or the order of its options."""
    return digest(folded(question.text), sorted(map(folded, question.options)))[:16]


def write_marks(questions: Iterable[Question], model: Path) -> None:
    """Record the questions in a model's folder."""
    (model / _FILE).write_text("".join(f"{line}\n" for line in sorted(set(map(mark, questions)))), "ascii")


def read_marks(model: Path) -> frozenset[str]:
    """The marks in a model's folder. One that `train` did not write has none."""
    return frozenset((model / _FILE).read_text("ascii").split() if (model / _FILE).is_file() else ())
