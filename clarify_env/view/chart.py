"""The baseline's and the clarified entropy on one chart, with windows and peaks."""

from collections.abc import Iterator

from rich.console import Console, ConsoleOptions
from rich.text import Text

from clarify_env.view.canvas import LINE, Canvas, Series, whole_number
from clarify_env.view.curves import Alignment, Curve, mean_curve
from clarify_env.view.palette import Palette, Side
from clarify_env.view.transcript import Sides

PEAK_MARKERS: dict[Side, str] = {"baseline": "△◇", "clarified": "▲◆"}
_MARGIN = len("⠒ clarified ")
_LEAST_SPAN = 0.01


class EntropyChart:
    """Both curves, and under them a ruler for each that is also its legend.

    Rich prints it `height` rows tall, as wide as there is room.
    """

    def __init__(self, sides: Sides, alignment: Alignment, palette: Palette, height: int = 12) -> None:
        self.curves = {side: mean_curve(traces, alignment) for side, traces in sides.items()}
        self.alignment, self.palette, self.height = alignment, palette, height

    def canvas(self, width: int) -> Canvas:
        """The geometry of the plot, without the rulers."""
        curves = self.curves.values()
        longest = max(len(curve.x) for curve in curves)
        low = min(float(curve.y.min()) for curve in curves)
        high = max(low + _LEAST_SPAN, *(max(float(c.y.max()), c.early.height, c.late.height) for c in curves))
        limits = self.alignment.place(0, longest), self.alignment.place(longest, longest)
        return Canvas(width, self.height - len(curves), _MARGIN, limits, (low, high))

    def rows(self, width: int) -> list[Text]:
        """The chart, row by row."""
        canvas, palette = self.canvas(width), self.palette
        lines = [Series(c.x, c.y, palette.of(side), self._marker(side)) for side, c in self.curves.items()]
        peaks = [
            Series([stage.peak], [stage.height], palette.of(side), marker)
            for side, curve in self.curves.items()
            for stage, marker in zip((curve.early, curve.late), PEAK_MARKERS[side], strict=True)
        ]
        rows = canvas.draw(lines + peaks, self._x_label, palette.muted)
        if palette.shade:
            clarified = self.curves["clarified"]
            for row in rows[:-1]:
                for stage in (clarified.early, clarified.late):
                    row.stylize(
                        f"on {palette.shade}", canvas.column(stage.start), canvas.column(stage.end) + 1
                    )
        return rows + [self._ruler(side, curve, canvas) for side, curve in self.curves.items()]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        for row in self.rows(options.max_width):
            row.truncate(options.max_width)
            yield row

    def _marker(self, side: Side) -> str:
        return "•" if side == "baseline" and not self.palette.coloured else LINE

    def _x_label(self, x: float) -> str:
        return f"{x:.0%}" if self.alignment is Alignment.RELATIVE else whole_number(x)

    def _ruler(self, side: Side, curve: Curve, canvas: Canvas) -> Text:
        key = "⠒" if self._marker(side) == LINE else self._marker(side)
        cells = list(f"{key} {side}".ljust(canvas.margin + canvas.columns))
        stages = zip(("early", "late"), (curve.early, curve.late), PEAK_MARKERS[side], strict=True)
        for name, stage, marker in stages:
            start, end, peak = map(canvas.column, stage[:3])
            cells[start : end + 1] = "─" * (end + 1 - start)
            cells[start], cells[end], cells[peak] = "├", "┤", marker
            label = f" {name} "
            if end - peak > len(label) + 2:
                cells[end - 1 - len(label) : end - 1] = label
            elif peak - start > len(label) + 2:
                cells[start + 2 : start + 2 + len(label)] = label
        return Text("".join(cells), self.palette.of(side))
