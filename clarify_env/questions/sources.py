"""One entry point for every source of questions."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from clarify_env.errors import QuestionsError
from clarify_env.questions import limits
from clarify_env.questions.files import READERS, file_rows, numbered
from clarify_env.questions.hub import BENCHMARKS
from clarify_env.questions.question import Question
from clarify_env.questions.records import Row, to_questions

QuestionSource = str | os.PathLike[str] | Iterable[str | Mapping[str, Any] | Question]

_SAMPLE = Path(__file__).with_name("sample.jsonl")


class _Part(NamedTuple):
    """One file, task or list. Its `task`, if any, goes before each id."""

    name: str
    rows: Iterator[Row]
    task: str = ""


def load_questions(source: QuestionSource) -> Sequence[Question]:
    """Read a file, a folder, a list, `sample`, or `mmlu-pro`, `supergpqa`, `bbh` or `medqa`.

    >>> [question.answer for question in load_questions([{"question": "2+2?", "answer": 4}, "Why?"])]
    ['4', None]

    Raises:
        QuestionsError: With the file, the row and the cause. No row is skipped unless it is empty.
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "The question list"
    with _blaming(f"{name:.300}"):
        parts = _parts(source, name)
    questions: list[Question] = []
    for part in parts:
        with _blaming(part.name):
            rows = list(islice(part.rows, limits.MAX_QUESTIONS + 1 - len(questions)))
            limits.check_count(len(questions) + len(rows))
            questions += _read(rows, part.task)
    if not questions:
        raise QuestionsError(f"{name} holds no questions.")
    return _with_unique_ids(questions)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (QuestionsError, OSError) as error:
        raise QuestionsError(f"{name}: {error}") from error.__cause__


def _parts(source: QuestionSource, name: str) -> list[_Part]:
    if isinstance(source, str):
        known = source.casefold().replace("_", "-")
        if known == "sample":
            return [_Part(name, file_rows(_SAMPLE))]
        if benchmark := BENCHMARKS.get(known):
            return [_Part(f"{name} {task}".strip(), benchmark.rows(task), task) for task in benchmark.tasks]
    if isinstance(source, str | os.PathLike):
        return _path_parts(name)
    if hasattr(source, "columns"):  # Iterating a data frame gives its columns' names, and not its rows.
        raise QuestionsError('a data frame is not a list of rows. Pass frame.to_dict("records").')
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise QuestionsError(f"expected a path, a benchmark's name or a list, not {source!r:.80}.")
    return [_Part(name, numbered(source, "item"))]


def _path_parts(name: str) -> list[_Part]:
    path = Path(os.path.expanduser(name))  # noqa: PTH111  (Path.expanduser raises on an unknown user)
    if not name or not path.exists():
        raise QuestionsError(f"no such file or folder. The known names are sample, {', '.join(BENCHMARKS)}.")
    if not path.is_dir():
        return [_Part(name, file_rows(path))]
    files = [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() in READERS]
    if not files:
        raise QuestionsError(f"the folder has no file that ends in {', '.join(READERS)}.")
    limits.check_bytes(sum(file.stat().st_size for file in files))
    return [_Part(str(file), file_rows(file), file.stem) for file in files]


def _read(rows: Sequence[Row], task: str) -> Iterator[Question]:
    for question in to_questions(rows):
        # An id made from the content survives the adding and reordering of rows.
        own = question.id or _digest(question)
        yield msgspec.structs.replace(question, id=f"{task}/{own}" if task else own)


def _digest(question: Question) -> str:
    return hashlib.sha256("\0".join((question.text, *question.options)).encode()).hexdigest()[:12]


def _with_unique_ids(questions: Sequence[Question]) -> list[Question]:
    """Mark the repeats of an id with #2, #3 and so on, avoiding ids that are in use."""
    taken = {question.id for question in questions}
    repeats: Counter[str] = Counter()
    unique = []
    for question in questions:
        repeats[question.id] += 1
        if repeats[question.id] > 1:
            while (marked := f"{question.id}#{repeats[question.id]}") in taken:
                repeats[question.id] += 1
            question = msgspec.structs.replace(question, id=marked)
        unique.append(question)
    return unique
