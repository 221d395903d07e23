"""Rows of a CSV or TSV file as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, zip_longest

from clarify_env.errors import QuestionsError
from clarify_env.questions import limits
from clarify_env.questions.columns import TEXT_NAMES, Columns, find_columns, folded, require_columns
from clarify_env.questions.records import Row

# Tab is first so that it wins the tie in a file of one column, whose commas are then just text.
_DELIMITERS = "\t,;|"
_HEADER_WITHIN_ROWS = 50
_HEADER_WITHIN_CHARS = 100_000
# What a row that holds nothing may be made of: a Markdown rule or fence, or DOS's end-of-file mark.
_NOTHING = re.compile(r"\s*+(?:[-:=]{3,}|```|\x1a)?\s*")


def table_rows(text: str) -> Iterator[Row]:
    """The filled rows under the header, numbered as a spreadsheet shows them."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_QUESTION_CHARS))
    delimiter, header_number, header = _find_header(text[:_HEADER_WITHIN_CHARS])
    width = max(position for position, name in enumerate(header, 1) if name)
    number = header_number
    try:
        columns = require_columns(header)
        rows = islice(_reader(text, delimiter, strict=True), header_number, None)
        for number, cells in enumerate(rows, header_number + 1):
            if any(cell.strip() for cell in cells[width:]):
                raise QuestionsError(
                    f"it has {len(cells)} cells under a header of {width}. "
                    f"Put quotation marks around text that holds {delimiter!r}."
                )
            if len(cells) < width and _ends_on_a_shifted_answer(cells, columns):
                raise QuestionsError(
                    f"it has {len(cells)} cells under a header of {width}, so {cells[-1]!r} stands under "
                    f"{header[len(cells) - 1]!r}. Add a {delimiter!r} for each empty cell."
                )
            if not all(map(_NOTHING.fullmatch, cells)) and not _repeats(header, cells):
                yield f"row {number}", dict(zip_longest(header[:width], cells[:width]))
    except QuestionsError as error:
        raise QuestionsError(f"row {number}: {error}") from None
    except csv.Error as error:
        raise QuestionsError(
            f"row {number + 1}: {error}. Close each quoted cell, and double the quotation marks inside it."
        ) from None


def _ends_on_a_shifted_answer(cells: list[str], columns: Columns) -> bool:
    """Whether a row that was typed with fewer options has its answer's letter in an option's column."""
    reached = columns.names[: len(cells)]
    return bool(
        columns.answers
        and columns.answers.keys().isdisjoint(reached)
        and reached[-1:]
        and reached[-1] in columns.option_columns.values()
        and re.fullmatch("[A-Z]", cells[-1].strip())
    )


def _repeats(header: tuple[str, ...], cells: list[str]) -> bool:
    return all(
        cell.strip().casefold() == name.casefold() for cell, name in zip_longest(cells, header, fillvalue="")
    )


def _reader(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_header(top: str) -> tuple[str, int, tuple[str, ...]]:
    """The delimiter and the row that give the most known columns, the question's among them."""
    candidates = [
        (delimiter, number, names)
        for delimiter in _DELIMITERS
        for number, cells in enumerate(islice(_reader(top, delimiter, strict=False), _HEADER_WITHIN_ROWS), 1)
        if (text := find_columns(names := tuple(map(str.strip, cells))).text)
        and (number == 1 or len(text) > 1)  # Further down, a cell "Q" is more likely an option.
    ]
    if not candidates:
        first_line = top.strip().partition("\n")[0]
        raise QuestionsError(
            f"none of the first {_HEADER_WITHIN_ROWS} rows is a header with a 'question' column "
            f"(the file starts with {first_line[:80]!r}). Add or rename it."
        )
    return max(candidates, key=lambda found: (*_merit(find_columns(found[2])), -found[1]))


def _merit(columns: Columns) -> tuple[int, int]:
    """Of a title "Questions" and a header "question", the better name wins."""
    return len(columns.used()), -TEXT_NAMES.index(folded(columns.text))
