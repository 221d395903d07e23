"""Each phrase's enrichment, beside what its position alone would give."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from clarify_env.reports import Row
from clarify_env.studies.drawing import whiskers
from clarify_env.terminal import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKS = {"peak": ("Follows the peak", "C2"), "position": ("May be position", "C1")}
_MARKS["neither"] = ("Not clearly enriched", "0.55")


def draw_enrichment(rows: Sequence[Row], figure: "Figure") -> None:
    """One panel for each peak. A phrase that was never seen away from the peak has no finite ratio."""
    stages = {stage: [row for row in rows if row["peak"] == stage] for stage in ("early", "late")}
    tallest = max(map(len, stages.values()))
    figure.set_size_inches(7, 1.3 + 0.2 * tallest)
    legend = {}
    for axes, (stage, own) in zip(figure.subplots(1, 2), stages.items(), strict=True):
        axes.axvline(1, color="0.3", linewidth=0.8)
        for y, row in enumerate(own):
            label, colour = _MARKS[str(row["verdict"])]
            value, error = whiskers([row["enrichment"]])
            if np.isnan(value[0]):
                note = "only at the peak" if row["count"] else "never said"
                place = axes.get_yaxis_transform()
                axes.text(0.98, y, note, color=colour, size=8, ha="right", va="center", transform=place)
            legend[label] = axes.errorbar(value, [y], xerr=error, fmt="o", color=colour, markersize=4)
        expected = np.array([row["by_position"] for row in own], dtype=np.float64)
        [by_position] = axes.plot(expected, range(len(own)), "|", color="black", markersize=8, zorder=3)
        axes.set_yticks(range(len(own)), [printable(str(row["phrase"]))[:28] for row in own])
        axes.set(title=f"{stage.capitalize()} peak", xlabel="Enrichment", ylim=(tallest - 0.5, -0.5))
        axes.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
        left, right = axes.get_xlim()
        axes.set_xlim(np.clip(left, 0, 0.8), max(2, right * 1.1))
        axes.xaxis.set_major_formatter("{x:g}")
        if not own:
            axes.text(
                0.5, 0.5, "Nothing enriched", ha="center", transform=axes.transAxes, backgroundcolor="w"
            )
    legend["By position alone"] = by_position
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=len(legend))
