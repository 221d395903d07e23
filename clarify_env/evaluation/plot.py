"""Accuracy against tokens: a method is worth having if it lies above and left of the cheap tricks."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKERS = "osD^vPX*<>"
_MOST_COLUMNS = 4


def draw_tradeoff(rows: Sequence[Any], figure: "Figure") -> None:
    """One panel for each responder and benchmark, with a point for each row of the results."""
    panels = list(dict.fromkeys((row["responder"], row["benchmark"]) for row in rows))
    methods = list(dict.fromkeys(row["method"] for row in rows))
    markers = dict(zip(methods, cycle(_MARKERS), strict=False))
    columns = min(_MOST_COLUMNS, len({benchmark for _, benchmark in panels}))
    lines = ceil(len(panels) / columns)
    figure.set_size_inches(max(5.5, 2.9 * columns), 0.7 + 2.8 * lines)
    handles = {}
    for place, panel in enumerate(panels, 1):
        axes = figure.add_subplot(lines, columns, place)
        for row in (row for row in rows if (row["responder"], row["benchmark"]) == panel):
            accuracy, method = row["accuracy"], row["method"]
            x, colour = row["total_tokens"] or row["tokens"], f"C{methods.index(method)}"
            axes.vlines(x, 100 * accuracy.low, 100 * accuracy.high, colour, alpha=0.35)
            label = method if row["total_tokens"] else f"{method}, less its own tokens"
            [handles[label]] = axes.plot(x, 100 * accuracy.value, markers[method], color=colour, alpha=0.9)
        axes.set(title=f"{panel[1]} (n = {row['questions']:,})\n{panel[0]}")
        axes.set(xlabel="Total tokens a question", ylabel="Accuracy, %, with a 95% interval")
        axes.margins(x=0.12)
    figure.legend(
        handles.values(), handles, loc="outside lower center", ncols=max(2, min(len(methods), 2 * columns))
    )
