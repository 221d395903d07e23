"""From the rows of one source to checked `Question`s."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

import msgspec

from clarify_env.errors import QuestionsError
from clarify_env.questions import limits
from clarify_env.questions.answers import ALL_WAYS, Readings, read_answer, settle, shared_ways
from clarify_env.questions.cells import cell_text
from clarify_env.questions.columns import Columns, require_columns
from clarify_env.questions.options import read_options, split_inline_options
from clarify_env.questions.question import Question

# Where a record is, in the words that a message uses ("line 7"), and the record.
Row = tuple[str, object]

_LETTER = re.compile(r"\(?[A-J]\)?")
_SECOND_OPTION = re.compile(r"\b[Bb][.):]")


class _Draft(NamedTuple):
    """A question whose answer, if it has `readings`, is still as its row wrote it."""

    question: Question
    readings: Readings
    columns: Columns


def to_questions(rows: Sequence[Row]) -> Iterator[Question]:
    """Read strings, mappings and `Question`s. An id stays empty if its record has none.

    >>> list(to_questions([("row 2", {"Question": "2+2?", "A": 3, "B": 4, "Answer": "4"})]))
    [Question(text='2+2?', options=('3', '4'), answer='B', id='', fixed_split=None)]
    """
    drafts, place = [], ""
    try:
        for place, record in rows:  # noqa: B007  (the handler reads it)
            drafts.append(_draft(record))
        ways = shared_ways(draft.readings for draft in drafts if draft.readings)
        lost_options = all(map(_answers_an_unseen_option, drafts))
        for (place, _), (question, readings, columns) in zip(rows, drafts, strict=True):  # noqa: B007
            if lost_options:
                raise QuestionsError(
                    f"every answer is a letter, but no options were found. If they are among "
                    f"{columns.ignored()!s:.200}, name those 'A', 'B' and so on, or 'options'. "
                    "If there are none, name the answers 'answer_text'."
                )
            if readings:
                question = msgspec.structs.replace(
                    question, answer=settle(question.answer or "", readings, ways)
                )
            yield question
    except QuestionsError as error:
        raise QuestionsError(f"{place}: {error}") from None


def _draft(record: object) -> _Draft:
    fields = _as_mapping(record)
    columns = require_columns(tuple(fields))
    text = _text(fields, columns)
    filled = ((name, value) for name in columns.answers if (value := cell_text(fields[name], "answer")))
    column, answer = next(filled, ("", None))
    ways = columns.answers.get(column, ALL_WAYS)
    if columns.options:
        options = read_options(fields[columns.options])
    elif columns.distractors and answer:
        wrong = (cell_text(fields[name], "option") for name in columns.distractors)
        options, ways = _shuffled(text, [answer, *filter(None, wrong)]), frozenset({"text"})
    else:
        options = read_options({label: fields[name] for label, name in columns.option_columns.items()})
    limits.check_characters(len(text) + sum(map(len, options.values())))
    if not options:
        stem, inline = split_inline_options(text)
        # A few BBH lists are broken and their targets name no option: those stay as published.
        if inline and (answer is None or "label" in read_answer(answer, inline)):
            text, options = stem, inline

    readings = read_answer(answer, options, ways) if options and answer else {}
    if options and answer and not readings:
        raise QuestionsError(
            f"the answer {answer!r:.80} is not one of the options, as the column {column!r} is read. "
            f"Give one letter from A to {ascii_uppercase[len(options) - 1]}."
        )
    if readings and (ways != ALL_WAYS or isinstance(record, Question)):
        answer, readings = next(iter(readings.values())), {}  # The other rows have no say in it.
    own_id = cell_text(fields[columns.id], "id") if columns.id else ""
    question = Question(text, tuple(options.values()), answer, own_id, _fixed_split(fields, columns))
    return _Draft(question, readings, columns)


def _fixed_split(fields: Mapping[Any, object], columns: Columns) -> Any:
    side = cell_text(fields[columns.fixed_split], "split").casefold() if columns.fixed_split else ""
    if side not in ("", "train", "eval"):
        raise QuestionsError(f"{columns.fixed_split!r} is {side!r:.40}. Use train, eval or nothing.")
    return side or None


def _as_mapping(record: object) -> Mapping[Any, object]:
    if isinstance(record, Mapping):
        return record
    if isinstance(record, str):
        return {"question": record}
    if isinstance(record, Question):
        return msgspec.structs.asdict(record)
    raise QuestionsError(f"expected a question's text or its fields by name, not {record!r:.80}.")


def _text(fields: Mapping[Any, object], columns: Columns) -> str:
    if not (text := cell_text(fields[columns.text], "question")):
        raise QuestionsError(f"{columns.text!r} is empty. Fill it in or remove the row.")
    for name in columns.context:
        if not isinstance(value := fields[name], str | float | None) or cell_text(value, name):
            raise QuestionsError(
                f"the model would see {columns.text!r} without {name!r}. "
                f"Join the two in one column, or rename {name!r} to leave it out."
            )
    return text


def _shuffled(question: str, options: list[str]) -> dict[str, str]:
    """In an order that is always the same, and says nothing of which is right."""
    return read_options(sorted(options, key=lambda one: hashlib.sha256(f"{question}{one}".encode()).digest()))


def _answers_an_unseen_option(draft: _Draft) -> bool:
    question, _, columns = draft
    return bool(
        not question.options
        and _LETTER.fullmatch(question.answer or "")
        and any("label" in ways for ways in columns.answers.values())
        and not _SECOND_OPTION.search(question.text)
        and columns.ignored()
    )
