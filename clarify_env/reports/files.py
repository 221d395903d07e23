"""A report as JSON, Markdown and CSV files."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from clarify_env.chat import encodable
from clarify_env.reports.report import Column, Estimate, Report, Row
from clarify_env.runs.folder import storage_errors
from clarify_env.terminal import printable

# Where the list separator is a semicolon or a tab, a spreadsheet starts a cell after those too.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_MARKDOWN = re.compile(r"[\\`*|<>&$~]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])")


def write_report(report: Report, folder: Path) -> None:
    """Write `report.json`, `report.md` and a CSV file for each table."""
    with storage_errors(f"write the report in {folder} (repeat the command: nothing is sampled again)"):
        (folder / "report.json").write_bytes(msgspec.json.format(msgspec.json.encode(report.as_json())))
        (folder / "report.md").write_text(markdown(report), "utf-8")
        for table in report.tables:
            write_csv(table.rows, folder / f"{table.name}.csv")


def write_csv(rows: Sequence[Row], path: Path) -> None:
    """Write rows so that a spreadsheet opens them as UTF-8 and runs none of their text as a formula."""
    flat = [dict(_flattened(row)) for row in rows]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in flat for key in row)))
        writer.writeheader()
        writer.writerows(flat)


def markdown(report: Report) -> str:
    """The tables that people read, then the findings."""
    tables = [_markdown_table(t.columns, *part) for t in report.shown_tables for part in t.sections().items()]
    findings = "\n".join(f"- {_escaped(finding)}" for finding in report.findings)
    return "\n\n".join([*tables, findings]) + "\n"


def _flattened(row: Row) -> Iterator[tuple[str, object]]:
    for key, cell in row.items():
        if isinstance(cell, Estimate):
            yield from ((key, cell.value), (f"{key}_low", cell.low), (f"{key}_high", cell.high))
        else:
            yield key, _FORMULA_START.sub(r"\1'", encodable(cell)) if isinstance(cell, str) else cell


def _markdown_table(columns: Sequence[Column], title: str, rows: Sequence[Sequence[str]]) -> str:
    headings = [column.heading for column in columns]
    rule = ["---:" if column.spec else "---" for column in columns]
    lines = (f"| {' | '.join(map(_escaped, cells))} |" for cells in (headings, rule, *rows))
    return f"### {_escaped(title)}\n\n" + "\n".join(lines)


def _escaped(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text).replace("\n", " "))
