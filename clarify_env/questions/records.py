"""From one row of any source to a checked `Question`."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

import msgspec

from clarify_env.errors import QuestionsError
from clarify_env.questions import limits
from clarify_env.questions.cells import cell_text
from clarify_env.questions.columns import Columns, require_columns
from clarify_env.questions.options import read_options, split_inline_options
from clarify_env.questions.question import Question

# Where a record is, in the words that a message uses ("line 7"), and the record.
Row = tuple[str, object]

_LETTER = re.compile(r"(?:option\s+)?\(?([A-Z])[.)]?", re.IGNORECASE | re.ASCII)
_LETTER_AND_TEXT = re.compile(r"\(?([A-Z])[.):]\s+(.+)", re.DOTALL)


def to_question(record: object) -> Question:
    """Read a string, a mapping or a `Question`. The id stays empty if the record has none.

    >>> to_question({"Question": "2+2?", "A": 3, "B": 4, "Answer": "4"})
    Question(text='2+2?', options=('3', '4'), answer='B', id='')
    """
    fields = _as_mapping(record)
    columns = require_columns(tuple(fields))
    text = cell_text(fields[columns.text], "question")
    if not text:
        raise QuestionsError(f"{columns.text!r} is empty. Fill it in or remove the row.")
    if columns.options:
        options = read_options(fields[columns.options])
    else:
        options = read_options([fields[name] for name in columns.option_columns.values()])
    if (size := len(text) + sum(map(len, options))) > limits.MAX_QUESTION_CHARS:
        raise QuestionsError(f"{size:,} characters is over the limit of {limits.MAX_QUESTION_CHARS:,}.")

    filled = ((name, value) for name in columns.answers if (value := cell_text(fields[name], "answer")))
    column, answer = next(filled, ("", None))
    if not options:
        stem, inline = split_inline_options(text)
        # A few BBH lists are broken and their targets name no option: those stay as published.
        if inline and (answer is None or _letter(answer, inline)):
            text, options = stem, inline
    if options and answer is not None:
        answer = _answer_letter(answer, options, columns, column)
    return Question(text, options, answer, cell_text(fields[columns.id], "id") if columns.id else "")


def _as_mapping(record: object) -> Mapping[Any, object]:
    if isinstance(record, Mapping):
        return record
    if isinstance(record, str):
        return {"question": record}
    if isinstance(record, Question):
        return msgspec.structs.asdict(record)
    raise QuestionsError(f"expected a question's text or its fields by name, not {record!r:.80}.")


def _letter(answer: str, options: Sequence[str]) -> str | None:
    match = _LETTER.fullmatch(answer)
    return match[1].upper() if match and match[1].upper() in ascii_uppercase[: len(options)] else None


def _answer_letter(answer: str, options: Sequence[str], columns: Columns, column: str) -> str:
    """The letter of the option that an answer gives by letter, by text or by number."""
    if letter := _letter(answer, options):
        return letter
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    number = answer.removesuffix(".0")
    if column in columns.zero_based and number.isdecimal():
        found = [letter for index, letter in enumerate(lettered) if str(index) == number]
    else:
        found = _with_text(answer, lettered)[:1]
        numbered = zip(lettered, columns.option_columns, strict=False)
        found += [letter for letter, label in numbered if label == number and letter not in found]
    if len(found) == 1:
        return found[0]
    problem = f"could be option {' or '.join(found)}" if found else "is not one of the options"
    raise QuestionsError(
        f"the answer {answer!r:.80} {problem}. Give a letter from A to {max(lettered)} or an option's "
        "text, or count from 0 in a column named 'answer_index'."
    )


def _with_text(answer: str, lettered: Mapping[str, str]) -> list[str]:
    both = _LETTER_AND_TEXT.fullmatch(answer)
    return (
        [letter for letter, option in lettered.items() if option == answer]
        or [letter for letter, option in lettered.items() if option.casefold() == answer.casefold()]
        or ([both[1]] if both and lettered.get(both[1]) == both[2] else [])
    )
