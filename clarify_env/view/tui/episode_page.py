"""The second page: one episode, a turn at a time."""

from collections.abc import Iterable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from clarify_env.view import turn as passages
from clarify_env.view.curves import Alignment
from clarify_env.view.transcript import Transcript
from clarify_env.view.tui.inspector import Inspector
from clarify_env.view.tui.keys import clickable, key
from clarify_env.view.tui.label import Line
from clarify_env.view.tui.notices import errors_shown
from clarify_env.view.tui.page import Page
from clarify_env.view.tui.reader import Reader
from clarify_env.view.tui.themes import palette_of
from clarify_env.view.verdict import mark


class EpisodePage(Page):
    """On a wide screen the dialogue stands beside the chart. On a narrow one, two lines stand for it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape,backspace", "leave", "list", "Back to the list", "esc"),
        key("t,right_square_bracket", "turn(1)", "turn", "The next turn; T for the one before", "t"),
        key("T,left_square_bracket", "turn(-1)"),
        key("d", "dialogue", "dialogue", "All that the agent read and wrote"),
        key("space", "play", "play", "Play or pause"),
        key("a", "align", "align", "Align by relative position, from the start, or from the end"),
        key("r", "rollout(1)", "rollout", "The next rollout, charted alone; R for the one before"),
        key("R", "rollout(-1)"),
        key("m", "mean", "mean", "Chart the mean of all rollouts, or one of each side"),
        key("b", "side", "baseline", "Read the baseline's response, or the clarified one"),
        key("e", "jump('early')", "early", "Jump to the early peak"),
        key("l", "jump('late')", "late", "Jump to the late peak"),
        key("right", "step(1)", "step", "Step by a token (or click the text or the chart)", "←→"),
        key("left", "step(-1)"),
        key("down", "lines(1)", explained="Step by a line; also PgUp, PgDn, Home and End", shown_as="↑↓"),
        key("up", "lines(-1)"),
        key("pagedown", "pages(1)"),
        key("pageup", "pages(-1)"),
        key("home", "jump('start')"),
        key("end", "jump('end')"),
        key("plus,equals_sign", "speed(2)", explained="Play faster or slower", shown_as="+ -"),
        key("minus", "speed(0.5)"),
        key("n", "neighbour(1)", "next", "The list's next episode; p for the one before"),
        key("p", "neighbour(-1)"),
        key("x", "export('svg')", "export", "Export the episode as SVG; X as HTML"),
        key("X", "export('html')"),
    ]

    def __init__(self, alignment: Alignment) -> None:
        super().__init__()
        self.inspector = Inspector(alignment)
        self.transcript: Transcript | None = None
        self.number: int | None = None
        self.turn: int | None = None
        self._dialogue = VerticalScroll(Static(), id="dialogue", can_focus=False)

    def compose(self) -> ComposeResult:
        yield Line(id="episode", classes="title")
        yield Line(id="question", classes="brief")
        yield Line(id="clarification", classes="brief")
        yield Horizontal(self._dialogue, self.inspector, id="panes")

    def show(self, transcript: Transcript, number: int | None, turn: int = -1) -> None:
        """Show a turn, by default the one that decided the reward."""
        turns = range(len(transcript.record.turns))
        if turns:
            transcript.sides(turns[turn])  # If its traces are damaged, this raises before anything changes.
        self.transcript, self.number, self.turn = transcript, number, turns[turn] if turns else None
        self._dialogue.scroll_home(animate=False)
        self.redraw()

    def redraw(self) -> None:
        """Draw the turn in the present colours."""
        if not (transcript := self.transcript):
            return
        palette, record, turn = palette_of(self), transcript.record, self.turn
        self.inspector.show(transcript, turn)
        self.set_class(self.inspector.head is None, "wordy")
        self._dialogue.query_one(Static).update(self._passages(transcript, [] if turn is None else [turn]))

        tabs = Text()
        for i, taken in enumerate(record.turns):
            tab = Text.assemble(f" Turn {i + 1} ", mark(taken.feedback_kind == "none", palette), " ")
            if i == turn:
                tab = Text(
                    tab.plain,
                    f"bold reverse {palette.good if taken.feedback_kind == 'none' else palette.bad}",
                )
            if turn is not None and abs(i - turn) < 3:
                tabs.append_text(clickable(tab, f"focused.turn({i - turn})"))
        title = passages.one_line(passages.episode_title(transcript, self.number), "bold")
        self.query_one("#episode", Line).show(title, tabs)
        clarification = "" if turn is None else record.turns[turn].clarification
        for name, text, style in (
            ("question", record.question.text, ""),
            ("clarification", clarification, palette.clarified),
        ):
            label = (f"{name.capitalize():<14}", f"bold {palette.muted}")
            self.query_one(f"#{name}", Line).show(Text.assemble(label, passages.one_line(text, style)))

    async def action_leave(self) -> None:
        await self.app.run_action("list")

    async def action_neighbour(self, by: int) -> None:
        await self.app.run_action(f"neighbour({by})")

    async def action_export(self, suffix: str) -> None:
        await self.app.run_action(f"export({suffix!r})")

    def action_turn(self, by: int) -> None:
        if self.transcript and self.turn is not None:
            with errors_shown(self):
                self.show(self.transcript, self.number, (self.turn + by) % len(self.transcript.record.turns))

    def action_dialogue(self) -> None:
        if transcript := self.transcript:
            self.inspector.pause()
            turns = range(len(transcript.record.turns))
            self.app.push_screen(Reader(self._passages(transcript, turns, instruction=True)))

    def action_play(self) -> None:
        self.inspector.toggle_playing()

    def action_speed(self, factor: float) -> None:
        self.inspector.change_speed(factor)

    def action_align(self) -> None:
        self.inspector.next_alignment()

    def action_mean(self) -> None:
        self.inspector.toggle_mean()

    def action_rollout(self, by: int) -> None:
        self.inspector.next_rollout(by)

    def action_side(self) -> None:
        self.inspector.switch_side()

    def action_step(self, tokens: int) -> None:
        if head := self.inspector.head:
            self._stop_at(head.position + tokens)

    def action_lines(self, lines: int) -> None:
        if head := self.inspector.head:
            self._stop_at(self.inspector.tokens.position_below(head.position, lines))
        else:
            self._dialogue.scroll_relative(y=lines, animate=False)

    def action_pages(self, pages: int) -> None:
        pane = self.inspector.tokens if self.inspector.head else self._dialogue
        self.action_lines(pages * pane.size.height)

    def action_jump(self, to: str) -> None:
        if head := self.inspector.head:
            trace = head.trace
            places = {
                "start": 1,
                "early": trace.early_position,
                "late": trace.late_position,
                "end": trace.length,
            }
            self._stop_at(places[to])

    def _stop_at(self, position: int) -> None:
        self.inspector.pause()
        self.inspector.move_to(position)

    def _passages(self, transcript: Transcript, turns: Iterable[int], *, instruction: bool = False) -> Text:
        palette = palette_of(self)
        if instruction:
            parts = [passages.passage("Instruction", transcript.dialogue.instruction, palette)]
        else:
            parts = [passages.question_passage(transcript, palette)]
        for turn in turns:
            if instruction:
                parts.append(Text.assemble((f" Turn {turn + 1} \n", "bold reverse")))
            parts += passages.action_passages(transcript, turn, palette)
            parts.append(passages.feedback_passage(transcript, turn, palette))
        return Text("\n").join(parts + passages.error_passages(transcript, palette))
