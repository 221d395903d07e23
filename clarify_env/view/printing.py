"""Episodes on a console."""

from collections.abc import Iterable
from io import StringIO
from typing import TYPE_CHECKING

from rich.console import Console

from clarify_env.view.curves import Alignment
from clarify_env.view.palette import palette_for
from clarify_env.view.transcript import Transcript
from clarify_env.view.turn import episode_view, turn_view

if TYPE_CHECKING:
    from clarify_env.episode import Episode

_WIDEST = 110


def print_episode(
    console: Console,
    transcript: Transcript,
    number: int | None = None,
    *,
    turns: Iterable[int] | None = None,
    alignment: Alignment = Alignment.RELATIVE,
    whole: bool = True,
) -> None:
    """Print the question and the given turns, by default all of them."""
    palette = palette_for(console)
    shown = range(len(transcript.record.turns)) if turns is None else turns
    views = (turn_view(transcript, turn, palette, alignment, whole=whole) for turn in shown)
    console.print(episode_view(transcript, views, palette, number), width=min(console.width, _WIDEST))


def render_latest(episode: "Episode", *, as_text: bool) -> str | None:
    """Print the question and the latest turn, or return them as text with ANSI colours."""
    text = StringIO()
    console = Console(file=text, width=_WIDEST, color_system="standard", force_jupyter=False)
    latest = range(len(episode.turns))[-1:]
    print_episode(console if as_text else Console(), Transcript.live(episode), turns=latest)
    return text.getvalue() if as_text else None
