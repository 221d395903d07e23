"""The application of `clarify-env replay`."""

from itertools import count
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import App, ComposeResult
from textual.binding import BindingType

from clarify_env.view.catalog import Catalog, Entry
from clarify_env.view.curves import Alignment
from clarify_env.view.export import export_episode, save
from clarify_env.view.palette import THEMES, ThemeName
from clarify_env.view.tui.episode_page import EpisodePage
from clarify_env.view.tui.keys import KeyBar, key, key_help
from clarify_env.view.tui.list_page import ListPage
from clarify_env.view.tui.notices import errors_shown, tell
from clarify_env.view.tui.page import Page
from clarify_env.view.tui.reader import Reader
from clarify_env.view.tui.themes import palette_of, textual_theme, theme_of
from clarify_env.view.turn import passage

_LEGEND = """\
△ ▲ are the baseline's and the clarified early peak; ◇ ◆ are the late ones.
The rulers under the chart span each side's early and late windows.
Peaks are found in each rollout and then averaged, so they lie above the mean curve.
Each Δ is baseline minus clarified, ± its standard error across rollouts."""


class ReplayApp(App[None]):
    """A list of episodes and a page for one of them. It follows a run that is still being written."""

    TITLE = "clarify-env"
    CSS_PATH = Path(__file__).with_name("app.tcss")
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]  # noqa: RUF012  (Textual's own form)
    VERTICAL_BREAKPOINTS = [(0, "short"), (32, "tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        key("c", "colours", explained="Light or dark colours"),
        key("S", "save_screen", explained="Save the screen as SVG"),
        key("question_mark", "help", "help", "This help", "?"),
        key("q", "quit", "quit", "Quit"),
    ]
    FOLLOW_SECONDS = 1.0

    def __init__(
        self,
        catalog: Catalog,
        first: Entry | None = None,
        alignment: Alignment = Alignment.RELATIVE,
        theme: ThemeName = "dark",
    ) -> None:
        super().__init__()
        for name in THEMES:
            self.register_theme(textual_theme(name))
        self.theme = theme
        self.catalog, self._first = catalog, first
        self.list_page, self.episode_page = ListPage(catalog), EpisodePage(alignment)

    def compose(self) -> ComposeResult:
        yield from (self.list_page, self.episode_page, KeyBar())

    def on_mount(self) -> None:
        self._follower = self.set_interval(self.FOLLOW_SECONDS, self.follow)
        self.list_page.redraw()
        self.action_list()
        if self._first:
            self.list_page.action_move(self._first.number - 1)
            self.list_page.action_open()

    def follow(self) -> None:
        """List new episodes. After an error, which would only repeat, stop looking."""
        self._follower.pause()
        with errors_shown(self):
            torn = self.catalog.torn
            if self.catalog.refresh() or torn != self.catalog.torn:
                self.list_page.redraw()
            self._follower.resume()

    def turn_to(self, page: Page) -> None:
        """Show one of the two pages."""
        self.episode_page.inspector.pause()
        for other in (self.list_page, self.episode_page):
            other.display = other is page
        page.screen.set_focus(page, scroll_visible=False)

    def help_sections(self) -> dict[str, list[BindingType]]:
        """The keys that the help explains, under their headings."""
        return {"Episode": EpisodePage.BINDINGS, "List": ListPage.BINDINGS, "Anywhere": ReplayApp.BINDINGS}

    @on(ListPage.Opened)
    def _open(self, event: ListPage.Opened) -> None:
        with errors_shown(self):
            self.episode_page.show(event.entry.transcript(), event.entry.number)
            self.turn_to(self.episode_page)

    def action_list(self) -> None:
        self.turn_to(self.list_page)
        self.call_after_refresh(self.list_page.action_move, 0)

    def action_neighbour(self, by: int) -> None:
        self.list_page.action_move(by)
        self.list_page.action_open()

    def action_export(self, suffix: str) -> None:
        page = self.episode_page
        if page.transcript:
            path = _unused(f"episode-{page.number}" if page.number else "episode", suffix)
            with errors_shown(self):
                export_episode(page.transcript, path, page.number, page.inspector.alignment, theme_of(self))
                tell(self, f"Saved {path}")

    def action_save_screen(self) -> None:
        with errors_shown(self):
            save(self.export_screenshot(simplify=True), path := _unused("screen", "svg"))
            tell(self, f"Saved {path}")

    def action_colours(self) -> None:
        self.theme = "light" if theme_of(self) == "dark" else "dark"
        self.call_after_refresh(self.list_page.redraw)
        self.call_after_refresh(self.episode_page.redraw)

    def action_help(self) -> None:
        palette = palette_of(self)
        sections = [key_help(title, keys, palette) for title, keys in self.help_sections().items()]
        self.push_screen(Reader(Text("\n").join([*sections, passage("Reading the chart", _LEGEND, palette)])))


def _unused(stem: str, suffix: str) -> Path:
    """A name in the working folder that overwrites nothing."""
    paths = (Path(f"{stem}{f'-{n}' if n > 1 else ''}.{suffix}") for n in count(1))
    return next(path for path in paths if not path.exists())
