"""A run's figures as a table."""

from collections.abc import Mapping

from rich import box
from rich.table import Table
from rich.text import Text

from clarify_env.runs.summary import Summary
from clarify_env.view.palette import Palette

_ROWS = {
    "episodes": ("Episodes", ","),
    "failed": ("  that could not be scored", ","),
    "qualified_rate": ("Qualified", ".0%"),
    "first_turn_rate": ("  on the first turn", ".0%"),
    "mean_reward": ("Mean reward", ".2f"),
    "mean_turns": ("Mean turns", ".2f"),
    "format_failures": ("Turns with an unusable action", ","),
    "baseline_tokens": ("Tokens a response, baseline", ",.1f"),
    "clarified_tokens": ("  with the first clarification", ",.1f"),
    "cut_share": ("Rollouts cut at the cap", ".0%"),
    "responder_tokens": ("Responder tokens in all", ","),
}
_MAIN = (
    "episodes",
    "qualified_rate",
    "first_turn_rate",
    "mean_reward",
    "mean_turns",
    "baseline_tokens",
    "clarified_tokens",
)


def summary_table(summaries: Mapping[str, Summary]) -> Table:
    """One column for each named summary."""
    table = Table("", box=box.SIMPLE, show_header=len(summaries) > 1)
    for name in summaries:
        table.add_column(name, justify="right")
    for field, (label, form) in _ROWS.items():
        table.add_row(label, *(_figure(summary, field, form) for summary in summaries.values()))
    return table


def summary_lines(summary: Summary, palette: Palette) -> Text:
    """The main figures, for a screen with little room."""
    lines = []
    for field in _MAIN:
        label, form = _ROWS[field]
        lines.append(
            Text.assemble((f"{label:<31}", palette.muted), (f"{_figure(summary, field, form):>8}", "bold"))
        )
    return Text("\n").join(lines)


def _figure(summary: Summary, field: str, form: str) -> str:
    value = getattr(summary, field)
    return "-" if value is None else format(value, form)
