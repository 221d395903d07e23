"""One line of text with a left and a right part."""

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from clarify_env.view.tui.lines import strip_of


class Line(Widget):
    """Where the parts do not both fit, the left one is cut."""

    _left = _right = Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        """Replace the text."""
        self.auto_links = False
        self._left, self._right = left, right or Text()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        left = self._left.copy()
        left.truncate(max(self.size.width - self._right.cell_len, 1), overflow="ellipsis", pad=True)
        return strip_of(self, left + self._right)
