"""The list of episodes. It draws only the rows in view, so its length costs nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message

from clarify_env.view.catalog import Entry
from clarify_env.view.tui.lines import Lines
from clarify_env.view.tui.themes import palette_of
from clarify_env.view.turn import one_line
from clarify_env.view.verdict import mark

# Each column's heading and width, by the order that it sorts in.
COLUMNS = {
    "number": ("#", 7),
    "step": ("Step", 7),
    "reward": ("Outcome", 14),
    "turns": ("Turns", 7),
    "tokens": ("Tokens", 9),
    "question": ("Question", 0),
}


class EpisodeTable(Lines):
    """Rows with a cursor."""

    @dataclass
    class Clicked(Message):
        """A row was clicked."""

        row: int

    def __init__(self) -> None:
        super().__init__()
        self.entries: Sequence[Entry] = []
        self.columns: Sequence[str] = []
        self.cursor = 0

    def show(self, entries: Sequence[Entry], columns: Sequence[str]) -> None:
        """Replace the rows. The cursor stays on its episode if that is still listed."""
        number = self.entries[self.cursor].number if self.entries else None
        self.entries, self.columns = entries, columns
        self.cursor = next((row for row, entry in enumerate(entries) if entry.number == number), 0)
        self.virtual_size = Size(0, len(entries))
        self.refresh()

    def line(self, index: int) -> Text:
        entry, palette = self.entries[index], palette_of(self)
        record, change = entry.record, entry.token_change
        cells = {
            "number": Text(str(entry.number), palette.muted),
            "step": Text("" if record.step is None else str(record.step)),
            "reward": mark(entry.outcome == "qualified", palette, entry.outcome),
            "turns": Text(str(len(record.turns))),
            "tokens": Text("" if change is None else f"{change:+z5.0%}"),
            "question": one_line(record.question.text[: 2 * self.size.width]),
        }
        row = Text("▌" if index == self.cursor else " ")
        for name in self.columns:
            if width := COLUMNS[name][1]:
                cells[name].align("left", width)
            row.append_text(cells[name])
        row.truncate(self.size.width - 1, overflow="ellipsis", pad=True)
        if index == self.cursor:
            row.stylize(f"bold on {palette.shade}" if palette.shade else "reverse")
        return row

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (row := offset.y + self.scroll_offset.y) < len(self.entries):
            self.post_message(self.Clicked(row))
