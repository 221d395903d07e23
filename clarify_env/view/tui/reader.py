"""A long text over the whole screen."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Static

from clarify_env.view.tui.keys import KeyBar, key


class _Scroller(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape,d,question_mark", "close", "back", shown_as="esc"),
        key("down", "scroll_down", "scroll", shown_as="↑↓"),
    ]

    def action_close(self) -> None:
        self.app.pop_screen()


class Reader(Screen[None]):
    """Shows the help, or an episode's whole dialogue."""

    AUTO_FOCUS = "_Scroller"

    def __init__(self, text: Text) -> None:
        super().__init__()
        self._text = text

    def compose(self) -> ComposeResult:
        yield _Scroller(Static(self._text))
        yield KeyBar()
