"""Rows of a CSV or TSV file as a spreadsheet saves it."""

import csv
import io
from collections.abc import Iterator
from itertools import islice, zip_longest

from clarify_env.errors import QuestionsError
from clarify_env.questions import limits
from clarify_env.questions.columns import find_columns, require_columns
from clarify_env.questions.records import Row

# Tab is first so that it wins the tie in a file of one column, whose commas are then just text.
_DELIMITERS = "\t,;|"
_HEADER_WITHIN_ROWS = 50
_HEADER_WITHIN_CHARS = 100_000


def table_rows(text: str) -> Iterator[Row]:
    """The filled rows under the header, numbered as a spreadsheet shows them."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_QUESTION_CHARS))
    delimiter, header_number, header = _find_header(text[:_HEADER_WITHIN_CHARS])
    width = max(position for position, name in enumerate(header, 1) if name)
    number = header_number
    try:
        require_columns(header)
        rows = islice(_reader(text, delimiter, strict=True), header_number, None)
        for number, cells in enumerate(rows, header_number + 1):
            if any(cell.strip() for cell in cells[width:]):
                raise QuestionsError(
                    f"it has {len(cells)} cells under a header of {width}. "
                    f"Put quotation marks around text that holds {delimiter!r}."
                )
            if any(map(str.strip, cells)) and tuple(map(str.strip, cells)) != header:
                yield f"row {number}", dict(zip_longest(header[:width], cells[:width]))
    except QuestionsError as error:
        raise QuestionsError(f"row {number}: {error}") from None
    except csv.Error as error:
        raise QuestionsError(
            f"row {number + 1}: {error}. Close each quoted cell, and double the quotation marks inside it."
        ) from None


def _reader(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_header(top: str) -> tuple[str, int, tuple[str, ...]]:
    """The delimiter and the row that give the most known columns, the question's among them."""
    candidates = [
        (delimiter, number, names)
        for delimiter in _DELIMITERS
        for number, cells in enumerate(islice(_reader(top, delimiter, strict=False), _HEADER_WITHIN_ROWS), 1)
        if find_columns(names := tuple(map(str.strip, cells))).text
    ]
    if not candidates:
        first_line = top.strip().partition("\n")[0]
        raise QuestionsError(
            f"none of the first {_HEADER_WITHIN_ROWS} rows is a header with a 'question' column "
            f"(the file starts with {first_line[:80]!r}). Add or rename it."
        )
    return max(candidates, key=lambda found: (len(find_columns(found[2]).used()), -found[1]))
