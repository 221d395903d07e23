"""The sheet on which people label leakage, and reading it back as a spreadsheet saved it."""

import csv
import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, zip_longest
from pathlib import Path

from clarify_env.errors import SettingsError
from clarify_env.questions.limits import MAX_QUESTION_CHARS
from clarify_env.reports import Row
from clarify_env.reports.files import write_csv
from clarify_env.runs.folder import storage_errors
from clarify_env.studies.judge import LEAKAGE, read_level

LABEL_COLUMN = f"label ({' / '.join(LEAKAGE)})"

Votes = Mapping[str, Sequence[str]]
"""For each item, the levels that people gave it."""


def own_sheets(folder: Path) -> list[Path]:
    """The sheets that were handed out in a folder."""
    numbered = (path for path in folder.glob("sheet-*.csv") if path.stem.removeprefix("sheet-").isdecimal())
    return sorted(numbered)


def hand_out(rows: Sequence[Row], folder: Path) -> None:
    """Put the rows that no sheet in the folder has on a new one. A sheet, once written, is never touched."""
    listed = read_votes(own_sheets(folder))
    if missing := [{**row, LABEL_COLUMN: None} for row in rows if row["item"] not in listed]:
        path = next(path for number in count(1) if not (path := folder / f"sheet-{number}.csv").exists())
        with storage_errors(f"write {path}"):
            write_csv(missing, draft := folder / ".sheet.tmp")
            draft.replace(path)


def read_votes(sheets: Iterable[str | os.PathLike[str]]) -> Votes:
    """Gather the labels. Each column whose name starts with "label", in each file, is one person's."""
    votes: dict[str, list[str]] = defaultdict(list)
    for path in {Path(sheet).resolve(): sheet for sheet in sheets}.values():
        try:
            for item, levels in _labelled_rows(Path(path)):
                votes[item] += levels
        except (SettingsError, OSError, csv.Error) as error:
            raise SettingsError(f"Cannot read the labels in {path}: {error}") from None
    return dict(votes)


def _labelled_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    # Items and labels are ASCII, so they survive a spreadsheet's legacy code page.
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise SettingsError("it is a workbook or UTF-16 text. Save it as 'CSV UTF-8'.")
    seen = set()
    for place, cells in _named_cells(text):
        labels = [cell for name, cell in cells if name.startswith("label")]
        item = dict(cells)["item"]
        if not item and not any(labels):
            continue
        if not item or item in seen:
            raise SettingsError(f"{place} {'repeats an' if item else 'has no'} item.")
        seen.add(item)
        levels = {label: read_level(label) for label in labels if label}
        for label in (label for label, level in levels.items() if level is None):
            raise SettingsError(f"{place} has the label {label!r:.40}. Use {', '.join(LEAKAGE)} or nothing.")
        yield item, [level for label in labels if (level := levels.get(label))]


def _named_cells(text: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each row's cells with their columns' names, which may repeat: a person copies the label column."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_QUESTION_CHARS))
    for delimiter in ",;\t":
        rows = enumerate(csv.reader(io.StringIO(text), delimiter=delimiter), 1)
        names = ([cell.strip().casefold() for cell in row] for _, row in rows)
        header = next((row for row in names if "item" in row), [])
        if any(name.startswith("label") for name in header):
            for number, row in rows:
                yield f"row {number}", list(zip_longest(header, map(str.strip, row), fillvalue=""))
            return
    raise SettingsError("it needs its 'item' column, and a column whose name starts with 'label'.")
