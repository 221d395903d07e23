"""A response wrapped into lines, with each token coloured by its entropy."""

import math
from bisect import bisect_right
from itertools import accumulate

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from clarify_env.terminal import printable
from clarify_env.view.chart import PEAK_MARKERS
from clarify_env.view.palette import Palette, Side
from clarify_env.view.transcript import Transcript

GUTTER = 2
_QUOTED, _CURSOR = Style(underline=True), Style(reverse=True, bold=True)


class Response:
    """Tokens count from 0 here. Lines are styled on demand, so a long response costs little to open.

    The gutter marks the lines of the peaks and of the tokens that feedback quoted, which are also underlined.
    """

    def __init__(
        self, transcript: Transcript, turn: int, side: Side, rollout: int, width: int, palette: Palette
    ) -> None:
        trace, markers = transcript.sides(turn)[side][rollout], PEAK_MARKERS[side]
        text = printable("".join(trace.rollout.tokens))
        self._text = text.replace("\n", "↵")
        self._token_starts = [0, *accumulate(map(len, trace.rollout.tokens))]
        self._line_starts = line_starts(text, max(width - GUTTER, 2))
        shares = trace.rollout.entropy / math.log(transcript.settings.top_logprobs)
        self._heat = np.clip(shares * len(palette.heat), 0, len(palette.heat) - 1).astype(int)
        self._quoted, self._palette = transcript.quoted(turn, side, rollout), palette
        self._peaks = {
            self.line_of(trace.late_position - 1): markers[1],
            self.line_of(trace.early_position - 1): markers[0],
        }

    def __len__(self) -> int:
        return len(self._line_starts) - 1

    def line_of(self, token: int) -> int:
        """The line on which a token starts."""
        return min(bisect_right(self._line_starts, self._token_starts[token]), len(self)) - 1

    def column_of(self, token: int) -> int:
        """The cell at which a token starts."""
        return GUTTER + cell_len(
            self._text[self._line_starts[self.line_of(token)] : self._token_starts[token]]
        )

    def token_at(self, line: int, column: int) -> int:
        """The token in a cell, or the nearest one."""
        pieces, edge = self._pieces(min(max(line, 0), len(self) - 1)), GUTTER
        for token, piece in pieces:
            edge += cell_len(piece)
            if edge > column:
                return token
        return pieces[-1][0] if pieces else 0

    def line(self, line: int, cursor: int | None = None) -> list[Segment]:
        """One line, with its gutter."""
        pieces = self._pieces(line)
        bar = "▎" if any(token in self._quoted for token, _ in pieces) else " "
        segments = [Segment(self._peaks.get(line, " ") + bar)]
        for token, piece in pieces:
            style = self._palette.heat[self._heat[token]]
            style += _QUOTED if token in self._quoted else None
            segments.append(Segment(piece, style + _CURSOR if token == cursor else style))
        return segments

    def _pieces(self, line: int) -> list[tuple[int, str]]:
        """Each token that shows on a line, with its part there."""
        start, end = self._line_starts[line : line + 2]
        starts = self._token_starts
        tokens = range(bisect_right(starts, start) - 1, bisect_right(starts, end - 1))
        pieces = ((t, self._text[max(starts[t], start) : min(starts[t + 1], end)]) for t in tokens)
        return [(token, piece) for token, piece in pieces if piece]


def line_starts(text: str, width: int) -> list[int]:
    r"""Where each line starts, and then the text's end. A newline takes a cell. There is always one line.

    >>> line_starts("one two\nthree", 6)
    [0, 4, 8, 13]
    """
    starts = [0]
    while len(starts) == 1 or starts[-1] < len(text):
        start = starts[-1]
        head, newline, _ = text[start : start + width].partition("\n")
        line = head + ("↵" if newline else "")
        while cell_len(line) > width:
            line, newline = line[:-1], ""
        if not newline and start + len(line) < len(text):
            line = line[: line.rfind(" ") + 1] or line
        starts.append(start + len(line))
    return starts


def heat_legend(top_logprobs: int, palette: Palette) -> list[Segment]:
    """The scale of the tokens' colours."""
    swatch = " " if palette.background else "a"
    muted = Style.parse(palette.muted)
    steps = (Segment(swatch, style) for style in palette.heat)
    return [Segment("0 ", muted), *steps, Segment(f" {math.log(top_logprobs):.1f} nats", muted)]
