"""Marks that several of the studies' figures use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clarify_env.reports import Estimate, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def spans(estimates: Sequence[object]) -> NDArray[np.float64]:
    """Values, lower bounds and upper bounds as three rows, with NaN for whatever is missing."""
    rows = [(e.value, e.low, e.high) if isinstance(e, Estimate) else (None,) * 3 for e in estimates]
    return np.array(rows, dtype=np.float64).reshape(-1, 3).T


def whiskers(estimates: Sequence[object]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Values, and their distances to the bounds as Matplotlib's `yerr` takes them."""
    value, low, high = spans(estimates)
    return value, np.maximum([value - low, high - value], 0)


def grouped_bars(axes: "Axes", groups: dict[str, str], series: dict[str, Row]) -> None:
    """For each group's key and label, one bar with its interval from each named row."""
    width = 0.8 / max(len(series), 2)
    for index, (name, row) in enumerate(series.items()):
        value, error = whiskers([row.get(key) for key in groups])
        x = np.arange(len(groups)) + (index - (len(series) - 1) / 2) * width
        colour = ("0.65", "C6", "C5")[index]  # Light enough for the black whiskers to show.
        axes.bar(x, value, width * 0.92, yerr=error, capsize=3, label=name, color=colour)
    axes.set_xticks(range(len(groups)), list(groups.values()))
    axes.set_axisbelow(True)
    axes.grid(axis="x", visible=False)
    axes.figure.legend(loc="outside upper center", ncols=len(series), fontsize=8)
