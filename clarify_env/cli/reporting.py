"""How `eval`, `study` and `audit` end: files in the folder, and the report on standard output."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from clarify_env.cli.output import print_json, stderr, stdout
from clarify_env.errors import MissingExtraError, needs_extra
from clarify_env.terminal import inert

if TYPE_CHECKING:
    from clarify_env.reports import Column, Report

_LOG_WIDTH = 200


def publish(report: "Report", folder: Path, as_json: bool) -> None:
    """Write a report's files, and print it."""
    from clarify_env.reports.files import write_report

    write_report(report, folder)
    if as_json:
        print_json({"out": str(folder), **report.as_json()})
    else:
        if not stdout.is_terminal:
            stdout.width = _LOG_WIDTH
        for table in report.shown_tables:
            for title, rows in table.sections().items():
                _print_table(table.columns, title, rows)
        for finding in report.findings:
            stdout.print(inert(finding), soft_wrap=not stdout.is_terminal)
    if report.figures:
        _draw(report, folder)
    stderr.print(inert(f"The report is in {folder}"), soft_wrap=True)


def _draw(report: "Report", folder: Path) -> None:
    try:
        with needs_extra("plots", "Drawing figures"):
            from clarify_env.reports.figures import write_figures
    except MissingExtraError as missing:
        stderr.print(inert(f"{missing}, and repeat the command.", "yellow"), soft_wrap=True)
    else:
        write_figures(report.figures, folder)


def _print_table(columns: Sequence["Column"], title: str, rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.table import Table

    widths = [max(map(len, cells)) for cells in zip((c.heading for c in columns), *rows, strict=True)]
    narrow = sum(widths) + 2 * len(widths) > stdout.width
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0 if narrow else 1, 0, 0))
    for column in columns:
        table.add_column(inert(column.heading), justify="right" if column.spec else "left", overflow="fold")
    for cells in rows:
        # Short of room, an interval goes under its value. Rich would break it in the middle.
        stacked = (
            cell.replace(" [", "\n[") if narrow and c.spec else cell
            for c, cell in zip(columns, cells, strict=True)
        )
        table.add_row(*map(inert, stacked))
    stdout.print(inert(title, "bold"), table, "", sep="\n")
