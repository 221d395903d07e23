"""The sheet on which people label leakage, and reading it back as a spreadsheet saved it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import cast

from clarify_env.errors import QuestionsError, SettingsError
from clarify_env.questions.tables import table_rows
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
        except (QuestionsError, SettingsError, OSError) as error:
            raise SettingsError(f"Cannot read the labels in {path}: {error}") from None
    return dict(votes)


def _labelled_rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    # Items and labels are ASCII, so they survive a spreadsheet's legacy code page.
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise SettingsError("it is a workbook or UTF-16 text. Save it as 'CSV UTF-8'.")
    seen = set()
    for place, record in table_rows(text):
        row = cast(Mapping[str, str | None], record)
        cells = [(name.casefold(), (cell or "").strip()) for name, cell in row.items()]
        labels = [cell for name, cell in cells if name.startswith("label")]
        if not labels or (item := dict(cells).get("item")) is None:
            raise SettingsError("it needs its 'item' column, and a column whose name starts with 'label'.")
        if not item and not any(labels):
            continue
        if not item or item in seen:
            raise SettingsError(f"{place} {'repeats an' if item else 'has no'} item.")
        seen.add(item)
        levels = {label: read_level(label) for label in labels if label}
        for label in (label for label, level in levels.items() if level is None):
            raise SettingsError(f"{place} has the label {label!r:.40}. Use {', '.join(LEAKAGE)} or nothing.")
        yield item, [level for label in labels if (level := levels.get(label))]
