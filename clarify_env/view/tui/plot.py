"""The entropy chart as a widget, with a cursor."""

from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from clarify_env.view.chart import EntropyChart
from clarify_env.view.tui.lines import strip_of


class Plot(Widget):
    """The curves are drawn once for each size. Moving the cursor only changes one cell of each row."""

    ALLOW_SELECT = False

    @dataclass
    class Pointed(Message):
        """The mouse was pressed or dragged at a place on the axis."""

        x: float

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.chart: EntropyChart | None = None
        self._rows: list[Strip] = []
        self._cursor = 0.0

    def show(self, chart: EntropyChart) -> None:
        """Replace the curves."""
        self.chart, self._rows = chart, []
        self.refresh()

    def point_at(self, x: float) -> None:
        """Move the cursor to a place on the axis."""
        self._cursor = x
        self.refresh()

    def render_line(self, y: int) -> Strip:
        if not self.chart:
            return strip_of(self, [])
        width, height = self.size
        if not self._rows or (self._rows[0].cell_length, self.chart.height) != (width, height):
            self.chart.height = height
            self._rows = [strip_of(self, row) for row in self.chart.rows(width)]
        row, canvas = self._rows[y], self.chart.canvas(width)
        column = canvas.column(self._cursor)
        if y >= canvas.height - 1 or column >= width:
            return row
        before, cell, after = row.divide([column, column + 1, width])
        if cell.text == " ":
            muted = Style.parse(self.chart.palette.muted)
            cell = Strip([Segment("│", Style.null() + segment.style + muted) for segment in cell])
        return Strip.join([before, cell, after])

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        if self.chart and (offset := event.get_content_offset(self)) is not None:
            self.post_message(self.Pointed(self.chart.canvas(self.size.width).x_at(offset.x)))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self.on_mouse_down(event)
