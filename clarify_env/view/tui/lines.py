"""The base of the widgets that draw only the lines in view."""

from collections.abc import Iterable

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Region
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget


def strip_of(widget: Widget, line: Text | Iterable[Segment]) -> Strip:
    """A line as wide as the widget, on its background."""
    if isinstance(line, Text):
        line = Segment.apply_style(line.render(widget.app.console), widget.app.console.get_style(line.style))
    return Strip(line).adjust_cell_length(widget.size.width).apply_style(widget.rich_style)


class Lines(ScrollView, can_focus=False, inherit_bindings=False):
    """Scrolls by mouse. Its page has the keys."""

    def line(self, index: int) -> Text | Iterable[Segment]:
        """One of the `virtual_size.height` lines."""
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        return strip_of(self, self.line(index) if index < self.virtual_size.height else [])

    def reveal(self, index: int, context: int = 0) -> None:
        """Scroll as little as shows a line, and where there is room some lines around it."""
        context = max(0, min(context, (self.size.height - 1) // 2))
        region = Region(0, index - context, 1, 1 + 2 * context)
        self.scroll_to_region(region, animate=False, force=True, immediate=True)
        self.refresh()
