"""The response as a widget, with a cursor."""

from dataclasses import dataclass

from rich.segment import Segment
from textual import events
from textual.geometry import Size
from textual.message import Message

from clarify_env.view.response import Response
from clarify_env.view.tui.lines import Lines
from clarify_env.view.tui.playhead import Playhead
from clarify_env.view.tui.themes import palette_of


class Tokens(Lines):
    """Shows the rollout that a playhead is on."""

    ALLOW_SELECT = False

    @dataclass
    class Pointed(Message):
        """A token, counted from 1, was clicked."""

        position: int

    def __init__(self) -> None:
        super().__init__(classes="pane")
        self._head: Playhead | None = None
        self._response: Response | None = None
        self._wrapped_for = 0

    def show(self, head: Playhead) -> None:
        """Wrap the playhead's rollout."""
        self._head = head
        self._wrapped_for = self.size.width
        width = (self.size.width or self.app.size.width) - self.styles.scrollbar_size_vertical
        self._response = Response(
            head.transcript, head.turn, head.side, head.rollout, width, palette_of(self)
        )
        self.virtual_size = Size(0, len(self._response))
        self.follow()

    def follow(self) -> None:
        """Bring the cursor into view."""
        if self._head and self._response:
            self.reveal(self._response.line_of(self._head.position - 1), context=2)

    def position_below(self, position: int, lines: int) -> int:
        """The token some lines under another, or above it."""
        if not (response := self._response):
            return position
        line = response.line_of(position - 1) + lines
        found = response.token_at(line, response.column_of(position - 1)) + 1
        # A token that wraps over lines would otherwise hold the cursor.
        return position + 1 if found == position and lines > 0 and line < len(response) else found

    def line(self, index: int) -> list[Segment]:
        return self._response.line(index, self._head.position - 1) if self._head and self._response else []

    def on_resize(self) -> None:
        if self._head and self.size.width != self._wrapped_for:
            self.show(self._head)
        self.follow()

    def on_click(self, event: events.Click) -> None:
        if self._response and (offset := event.get_content_offset(self)) is not None:
            self.post_message(
                self.Pointed(self._response.token_at(offset.y + self.scroll_offset.y, offset.x) + 1)
            )
