"""How `eval`, `study` and `audit` end: files in the folder, and the report on standard output."""

from pathlib import Path
from typing import TYPE_CHECKING

from clarify_env.cli.output import print_json, stderr, stdout
from clarify_env.errors import MissingExtraError, needs_extra
from clarify_env.terminal import inert

if TYPE_CHECKING:
    from rich.table import Table as RichTable

    from clarify_env.reports import Report, Table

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
            stdout.print(_rich_table(table))
        for finding in report.findings:
            stdout.print(inert(finding))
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


def _rich_table(table: "Table") -> "RichTable":
    from rich import box
    from rich.table import Table

    shown = Table(title=inert(table.title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    shown.collapse_padding = True
    for column in table.columns:
        shown.add_column(inert(column.heading), justify="right" if column.spec else "left", overflow="fold")
    for cells in table.cells():
        shown.add_row(*map(inert, cells))
    return shown
