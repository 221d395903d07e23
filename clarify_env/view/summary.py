"""A run's figures as a table."""

from collections.abc import Mapping

from rich import box
from rich.table import Table

from clarify_env.runs.summary import Summary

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


def summary_table(summaries: Mapping[str, Summary]) -> Table:
    """One column for each named summary."""
    table = Table("", box=box.SIMPLE, show_header=len(summaries) > 1)
    for name in summaries:
        table.add_column(name, justify="right")
    for field, (label, form) in _ROWS.items():
        values = (getattr(summary, field) for summary in summaries.values())
        table.add_row(label, *("-" if value is None else format(value, form) for value in values))
    return table
