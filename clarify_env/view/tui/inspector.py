"""A scored turn's chart, verdict and response, linked by one cursor."""

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from clarify_env.terminal import inert
from clarify_env.view.chart import EntropyChart
from clarify_env.view.curves import Alignment
from clarify_env.view.response import heat_legend
from clarify_env.view.transcript import Transcript
from clarify_env.view.tui.label import Line
from clarify_env.view.tui.playhead import Playhead
from clarify_env.view.tui.plot import Plot
from clarify_env.view.tui.themes import palette_of
from clarify_env.view.tui.tokens import Tokens
from clarify_env.view.verdict import verdict_text

_FRAMES_A_SECOND, _FASTEST = 16, 64


class Inspector(Vertical):
    """Its methods do nothing while the turn has no rollouts."""

    def __init__(self, alignment: Alignment) -> None:
        super().__init__()
        self.alignment, self.mean = alignment, True
        self.head: Playhead | None = None
        self.playing, self._tokens_a_frame = False, 1
        self.plot, self.tokens = Plot(), Tokens()
        self._verdict, self._token = Static(id="verdict"), Line()

    def compose(self) -> ComposeResult:
        yield from (self._verdict, self.plot, self.tokens, self._token)

    def on_mount(self) -> None:
        self._timer = self.set_interval(1 / _FRAMES_A_SECOND, self._advance, pause=True)

    def show(self, transcript: Transcript, turn: int | None) -> None:
        """Start on a turn, at its featured rollout's early peak. A turn that is shown already stays put."""
        if turn is None or not transcript.sides(turn):
            self.head = None
        elif not (self.head and self.head.transcript is transcript and self.head.turn == turn):
            self.head = Playhead(transcript, turn)
        self.pause()
        self.display = turn is not None
        if turn is not None:
            self._verdict.update(verdict_text(transcript, turn, palette_of(self)), layout=False)
        self._draw_rollout()

    def move_to(self, position: int) -> None:
        """Put the cursor on a token."""
        if self.head:
            self.head.move_to(position)
            self._draw_cursor()

    def next_alignment(self) -> None:
        """Change the axis."""
        alignments = list(Alignment)
        self.alignment = alignments[(alignments.index(self.alignment) + 1) % len(alignments)]
        self._draw_chart()

    def toggle_mean(self) -> None:
        """Chart the mean of all rollouts, or one of each side."""
        self.mean = not self.mean
        self._draw_chart()

    def next_rollout(self, by: int) -> None:
        """Read another rollout, and chart it."""
        if self.head:
            self.head.next_rollout(by)
            self.mean = False
            self._draw_rollout()

    def switch_side(self) -> None:
        """Read the baseline's rollout, or the clarified one."""
        if self.head:
            self.head.switch_side()
            self._draw_rollout()

    def toggle_playing(self) -> None:
        """Pause, or play on from the cursor. At the end, play from the start."""
        if self.playing:
            self.pause()
        elif self.head:
            self.playing = True
            self._timer.resume()
            self.move_to(self.head.position % self.head.trace.length)
        self._draw_cursor()

    def pause(self) -> None:
        """Stop playing."""
        self.playing = False
        self._timer.pause()

    def change_speed(self, factor: float) -> None:
        """Play faster or slower."""
        self._tokens_a_frame = max(1, min(int(self._tokens_a_frame * factor), _FASTEST))
        self._draw_cursor()

    @on(Plot.Pointed)
    def _pointed_at_chart(self, event: Plot.Pointed) -> None:
        if self.head:
            self.move_to(self.alignment.position(event.x, self.head.trace.length))

    @on(Tokens.Pointed)
    def _pointed_at_text(self, event: Tokens.Pointed) -> None:
        self.move_to(event.position)

    def _advance(self) -> None:
        if self.head and self.playing:
            position = self.head.position + self._tokens_a_frame
            if position >= self.head.trace.length:
                self.pause()
            self.move_to(position)

    def _draw_rollout(self) -> None:
        if head := self.head:
            title = f"{head.side.capitalize()} rollout {head.rollout + 1} of {len(head.sides[head.side])}"
            if head.trace.rollout.cut:
                title += " · cut at the cap"
            if head.transcript.quoted(head.turn, head.side, head.rollout):
                title += " · underlined: quoted in feedback"
            self.tokens.border_title = title
            self.tokens.show(head)
            self._draw_chart()

    def _draw_chart(self) -> None:
        if head := self.head:
            rollouts = " and ".join(f"{side} {index + 1}" for side, index in head.rollouts.items())
            what = "mean of all rollouts" if self.mean else rollouts
            self.plot.border_title = f"Entropy in nats · {what} · {self.alignment.caption}"
            self.plot.show(
                EntropyChart(head.sides if self.mean else head.chosen, self.alignment, palette_of(self))
            )
            self._draw_cursor()

    def _draw_cursor(self) -> None:
        if not (head := self.head):
            return
        trace, index, palette = head.trace, head.position - 1, palette_of(self)
        self.plot.point_at(self.alignment.place(head.position, trace.length))
        self.tokens.follow()
        peak = {trace.late_position: " late peak", trace.early_position: " early peak"}.get(head.position, "")
        state = f"▶ {self._tokens_a_frame * _FRAMES_A_SECOND}/s " if self.playing else ""
        readout = Text.assemble(
            f"{state}{head.position:,}/{trace.length:,} ",
            inert(repr(trace.rollout.tokens[index]), "bold"),
            (
                f" {trace.rollout.entropy[index]:.2f} nats, smoothed {trace.smoothed[index]:.2f}",
                palette.muted,
            ),
            (peak, f"bold {palette.of(head.side)}"),
        )
        legend = heat_legend(head.transcript.settings.top_logprobs, palette)
        self._token.show(readout, Text.assemble(" ", *((text, style or "") for text, style, _ in legend)))
