"""The first page: a run's summary and its episodes."""

from dataclasses import dataclass
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Input, Static

from clarify_env.runs.summary import summarise
from clarify_env.terminal import inert
from clarify_env.view.catalog import OUTCOMES, Catalog, Entry
from clarify_env.view.figures import OutcomeBars, RewardChart
from clarify_env.view.summary import summary_lines
from clarify_env.view.tui.keys import clickable, key
from clarify_env.view.tui.label import Line
from clarify_env.view.tui.page import Page
from clarify_env.view.tui.table import COLUMNS, EpisodeTable
from clarify_env.view.tui.themes import palette_of
from clarify_env.view.turn import one_line
from clarify_env.view.verdict import mark


class _Search(Input):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "submit", "done"),
        key("escape", "cancel", "clear", shown_as="esc"),
    ]

    async def action_cancel(self) -> None:
        self.clear()
        await self.action_submit()


class ListPage(Page):
    """Filters, searches and sorts a catalog."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter,right", "open", "open", "Open the episode (or click it twice)", "enter"),
        key("down,j", "move(1)", "move", "Move; also PgUp, PgDn, Home and End", "↑↓"),
        key("up,k", "move(-1)"),
        key("pagedown", "page(1)"),
        key("pageup", "page(-1)"),
        key("home", "move(-1_000_000_000)"),
        key("end", "move(1_000_000_000)"),
        key("slash", "search", "search", "Search questions, their ids and clarifications", "/"),
        key("f", "filter", "filter", "Show only the next outcome"),
        key("s", "sort", "sort", "Sort by the next column (or click a heading)"),
        key("r", "reverse", "reverse", "Reverse the order"),
        key("escape", "show_all", explained="Clear the filter and the search", shown_as="esc"),
    ]

    @dataclass
    class Opened(Message):
        """An episode was chosen."""

        entry: Entry

    def __init__(self, catalog: Catalog) -> None:
        super().__init__()
        self.catalog = catalog
        self.table = EpisodeTable()
        self._search = _Search(placeholder="Search", compact=True)
        self._outcome: str | None = None
        self._order, self._reversed = "number", False
        self._columns = list(COLUMNS)

    @property
    def selected(self) -> Entry | None:
        """The episode under the cursor."""
        return self.table.entries[self.table.cursor] if self.table.entries else None

    def compose(self) -> ComposeResult:
        yield Line(id="run", classes="title")
        with Horizontal(id="overview"):
            yield Static(id="summary")
            yield Static(id="figure", classes="pane")
        yield Line(id="headings")
        yield Static(id="nothing")
        yield self.table
        yield Static(id="preview", classes="pane")
        yield self._search

    def redraw(self) -> None:
        """Show the catalog as it now is."""
        palette, rewards = palette_of(self), self.catalog.reward_by_step()
        summary = summarise([entry.record for entry in self.catalog.entries])
        self.query_one("#summary", Static).update(summary_lines(summary, palette))
        figure = self.query_one("#figure", Static)
        figure.border_title = "Mean reward by step" if rewards else "Outcomes"
        figure.update(
            RewardChart(rewards, palette, 6) if rewards else OutcomeBars(self.catalog.entries, palette)
        )
        self._columns = [name for name in COLUMNS if rewards or name != "step"]
        self._select()

    def action_move(self, rows: int) -> None:
        table = self.table
        table.cursor = max(0, min(table.cursor + rows, len(table.entries) - 1))
        table.reveal(table.cursor)
        self._draw_preview()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self.table.size.height)

    def action_open(self) -> None:
        if self.selected:
            self.post_message(self.Opened(self.selected))

    def action_search(self) -> None:
        self._search.display = True
        self._search.focus()

    def action_filter(self) -> None:
        choices = [None, *OUTCOMES, None]
        self._outcome = choices[choices.index(self._outcome) + 1]
        self._select(from_top=True)

    def action_sort(self, order: str | None = None) -> None:
        following = self._columns[(self._columns.index(self._order) + 1) % len(self._columns)]
        self._reversed = order == self._order and not self._reversed
        self._order = order or following
        self._select(from_top=True)

    def action_reverse(self) -> None:
        self.action_sort(self._order)

    async def action_show_all(self) -> None:
        self._outcome = None
        await self._search.action_cancel()
        self._select(from_top=True)

    @on(Input.Changed)
    def _searched(self) -> None:
        self._select(from_top=True)

    @on(Input.Submitted)
    def _search_done(self) -> None:
        self.focus()
        self._search.display = bool(self._search.value)

    @on(EpisodeTable.Clicked)
    def _clicked(self, event: EpisodeTable.Clicked) -> None:
        if event.row == self.table.cursor:
            self.action_open()
        self.action_move(event.row - self.table.cursor)

    def _select(self, *, from_top: bool = False) -> None:
        entries = self.catalog.select(self._outcome, self._search.value, self._order, self._reversed)
        self.table.show(entries, self._columns)
        if from_top:
            self.action_move(-len(entries))
        nothing = self.query_one("#nothing", Static)
        nothing.display = not entries
        if not entries:
            waiting = "No episodes yet. They appear here as they are written."
            nothing.update("No episode matches. Esc shows them all." if self.catalog.entries else waiting)
        self._draw_title(len(entries))
        self._draw_headings()
        self._draw_preview()

    def _draw_title(self, shown: int) -> None:
        catalog = self.catalog
        facts = [catalog.path.resolve().name, *(entry.record.model for entry in catalog.entries[:1])]
        if len(catalog.runs) > 1:
            facts.append(f"{len(catalog.runs)} runs")
        if catalog.torn:
            facts.append("last line unfinished")
        count = f"{self._outcome or 'all'}: {shown:,} of {len(catalog.entries):,}"
        title = Text.assemble(
            ("clarify-env  ", f"bold {palette_of(self).clarified}"), one_line(" · ".join(facts))
        )
        self.query_one("#run", Line).show(title, clickable(inert(count), "focused.filter"))

    def _draw_headings(self) -> None:
        headings = Text(" ", f"bold {palette_of(self).muted}")
        for name in self._columns:
            heading, width = COLUMNS[name]
            arrow = "" if name != self._order else "↓" if self._reversed else "↑"
            headings.append_text(clickable(Text((heading + arrow).ljust(width)), f"focused.sort({name!r})"))
        self.query_one("#headings", Line).show(headings)

    def _draw_preview(self) -> None:
        preview, palette, entry = self.query_one("#preview", Static), palette_of(self), self.selected
        lines = []
        if entry:
            lines = [one_line(entry.record.error, palette.bad)] if entry.record.error else []
            for turn in entry.record.turns[-3:]:
                words = one_line(turn.clarification, palette.clarified)
                lines.append(Text.assemble(mark(turn.feedback_kind == "none", palette), " ", words))
        preview.border_title = "Clarifications"
        preview.update(Text("\n").join(lines), layout=False)
