"""Lines and markers drawn by plotext, as Rich text of a known geometry."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from rich.text import Text

LINE = "braille"
# Each series is drawn in the numbered colour of its index, which costs far less to read back than any ANSI.
_FIRST_COLOUR = 16
_COLOURED = re.compile(r"\x1b\[38;5;(\d+)m(.*?)\x1b\[0m")


class Series(NamedTuple):
    """Points to draw with a marker, which is `LINE` or one character.

    Where many points share a column of dots, it shows their highest if `keep_peaks`, and else their mean.
    """

    x: Any
    y: Any
    colour: str
    marker: str = LINE
    keep_peaks: bool = True


@dataclass(frozen=True)
class Canvas:
    """A plot `width` by `height` cells, with its y labels in a left `margin` and its x labels below."""

    width: int
    height: int
    margin: int
    x_limits: tuple[float, float]
    y_limits: tuple[float, float]

    @property
    def columns(self) -> int:
        """The width of the plotted area."""
        return max(self.width - self.margin, 2)

    def column(self, x: float) -> int:
        """The cell, counted from the left edge, in which plotext draws this x."""
        low, high = self.x_limits
        return self.margin + math.floor(0.5 + (self.columns - 1) * (x - low) / (high - low))

    def x_at(self, column: int) -> float:
        """The inverse of `column`."""
        low, high = self.x_limits
        return low + (high - low) * (column - self.margin) / (self.columns - 1)

    def draw(self, series: Sequence[Series], x_label: Callable[[float], str], muted: str) -> list[Text]:
        """The rows of the plot, and then the row of x labels. Later series cover earlier ones."""
        import plotext  # Slow to import, and a list of episodes may need no plot.

        rows = max(self.height - 1, 2)
        plotext.clear_figure()
        plotext.limit_size(False, False)
        plotext.plot_size(self.columns, rows)
        plotext.theme("clear")
        plotext.frame(False)
        plotext.xticks([])
        plotext.yticks([])
        plotext.xlim(*self.x_limits)
        plotext.ylim(*self.y_limits)
        for colour, (x, y, _, marker, keep_peaks) in enumerate(series, _FIRST_COLOUR):
            plotext.plot(*self._thinned(x, y, keep_peaks), marker=marker, color=colour)
        plotted = [_recoloured(row, series) for row in plotext.build().splitlines()]
        labelled = zip(self._y_labels(rows), plotted, strict=True)
        return [
            *(Text.assemble((y, muted), row) for y, row in labelled),
            Text(self._x_labels(x_label), muted),
        ]

    def _thinned(self, x: Any, y: Any, keep_peaks: bool) -> tuple[list[float], list[float]]:
        x, y = np.asarray(x), np.asarray(y)
        parts = min(len(x), 2 * (self.column(x[-1]) - self.column(x[0]) + 1))
        starts = np.arange(parts) * len(x) // parts
        counts = np.diff(starts, append=len(x))
        heights = np.maximum.reduceat(y, starts) if keep_peaks else np.add.reduceat(y, starts) / counts
        return (np.add.reduceat(x, starts) / counts).tolist(), heights.tolist()

    def _y_labels(self, rows: int) -> list[str]:
        low, high = self.y_limits
        decimals = 2 if high - low > 0.1 else 3
        labels = ["│"] * rows
        for row in range(0, rows, 2):
            labels[row] = f"{high - (high - low) * row / (rows - 1):z.{decimals}f} ┤"
        return [label.rjust(self.margin) for label in labels]

    def _x_labels(self, label: Callable[[float], str]) -> str:
        row = ""
        for tick in round_ticks(*self.x_limits, max(2, self.columns // 12)):
            text = label(tick)
            start = min(self.column(tick) - len(text) // 2, self.width - len(text))
            if text and start > len(row):
                row = row.ljust(start) + text
        return row


def round_ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers that divide a range into at most `most` steps.

    >>> round_ticks(0, 1.3, 3), round_ticks(-230, 0, 3)
    ([0.0, 0.5, 1.0], [-200, -100, 0])
    """
    least = (high - low) / most
    step = next(s for m in (1, 2, 5, 10) if (s := m * 10 ** math.floor(math.log10(least))) >= least)
    return [round(i * step, 10) for i in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]


def whole_number(x: float) -> str:
    """The label of a tick on an axis that counts things."""
    return f"{x:,.0f}" if x == round(x) else ""


def _recoloured(row: str, series: Sequence[Series]) -> Text:
    """A row that plotext drew. Blanks take the colour before them, as fewer spans are quicker to show."""
    indent, *runs = _COLOURED.split(row)
    text = Text(indent.replace("\x1b[0m", ""))
    for number, group in groupby(zip(runs[::3], runs[1::3], runs[2::3], strict=True), key=lambda run: run[0]):
        drawn = "".join(marks + blanks for _, marks, blanks in group)
        text.append(drawn.replace("\x1b[0m", ""), series[int(number) - _FIRST_COLOUR].colour)
    return text
