"""Rows of a question file, by its extension."""

import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from clarify_env.errors import QuestionsError
from clarify_env.questions import limits
from clarify_env.questions.columns import folded, require_columns
from clarify_env.questions.records import Row
from clarify_env.questions.tables import table_rows

# Decimals stay as written, so that an option 1.10 does not become 1.1.
_JSON = json.JSONDecoder(parse_float=str, strict=False)
_LIST_KEYS = ("examples", "questions", "data", "items", "rows")
_SAVE_AS_UTF8 = "Save the file as UTF-8 ('CSV UTF-8' in a spreadsheet)."


def file_rows(path: Path) -> Iterator[Row]:
    """Each record of the file, with its place."""
    try:
        limits.check_bytes(path.stat().st_size)
        read = READERS.get(path.suffix.lower())
        if read is None:
            raise QuestionsError(
                f"the name must end in one of {', '.join(READERS)}. Save a spreadsheet as 'CSV UTF-8'."
            )
        yield from read(path)
    except OSError as error:
        raise QuestionsError(f"it cannot be read: {error.strerror or error}.") from None


def numbered(records: Iterable[object], unit: str) -> Iterator[Row]:
    """Records with their places, counted from 1."""
    return ((f"{unit} {number}", record) for number, record in enumerate(records, 1))


def _text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise QuestionsError(f"line {line} is not UTF-8. {_SAVE_AS_UTF8}") from None
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise QuestionsError(f"line {line} holds a NUL character, which is not text. {_SAVE_AS_UTF8}")
    return text.replace("\n\ufeff", "\n")  # Files that were joined keep their byte-order marks.


def _parse_json(text: str, first_line: int, fix: str) -> object:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise QuestionsError(
            f"line {first_line + error.lineno - 1} is not valid JSON at column {error.colno} "
            f"({error.msg}). {fix}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise QuestionsError(f"the JSON from line {first_line} cannot be read: {error}.") from None


def _jsonl_rows(path: Path) -> Iterator[Row]:
    # Unlike str.splitlines(), this does not break at U+0085, which MMLU-Pro holds.
    for number, line in enumerate(io.StringIO(_text(path)), 1):
        if line := line.strip():
            yield f"line {number}", _parse_json(line, number, "A .jsonl file holds one question a line.")


def _json_rows(path: Path) -> Iterator[Row]:
    document = _parse_json(_text(path), 1, "If it holds one question a line, name it .jsonl.")
    if isinstance(document, dict) and "question" not in map(folded, document):
        named = (value for key, value in document.items() if key.casefold() in _LIST_KEYS)
        document = next((value for value in named if isinstance(value, list)), document)
    return numbered(document if isinstance(document, list) else [document], "item")


def _csv_rows(path: Path) -> Iterator[Row]:
    return table_rows(_text(path))


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_count(file.metadata.num_rows)
            limits.check_bytes(sum(group.total_byte_size for group in groups))
            columns = require_columns(tuple(file.schema_arrow.names))
            records = file.read(columns.used()).to_pylist(maps_as_pydicts="strict")
            unread = dict.fromkeys(columns.ignored())  # Their names may show where the options went.
            return numbered((record | unread for record in records), "row")
    except pyarrow.ArrowException as error:
        raise QuestionsError(f"it is not a readable Parquet file: {error}") from None


READERS = {
    ".jsonl": _jsonl_rows,
    ".ndjson": _jsonl_rows,
    ".json": _json_rows,
    ".csv": _csv_rows,
    ".tsv": _csv_rows,
    ".parquet": _parquet_rows,
}
