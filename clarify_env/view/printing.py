"""Episodes on a console."""

from collections.abc import Iterable
from io import StringIO
from typing import TYPE_CHECKING

from rich.console import Console

from clarify_env.runs.summary import summarise
from clarify_env.terminal import inert
from clarify_env.view.catalog import Catalog
from clarify_env.view.curves import Alignment
from clarify_env.view.figures import RewardChart
from clarify_env.view.palette import palette_for
from clarify_env.view.summary import summary_table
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


def print_catalog(console: Console, catalog: Catalog, alignment: Alignment) -> None:
    """Print every episode, and then the run's figures."""
    for entry in catalog.entries:
        print_episode(console, entry.transcript(), entry.number, alignment=alignment)
    if rewards := catalog.reward_by_step():
        console.print("Mean reward by step", style="bold")
        console.print(RewardChart(rewards, palette_for(console)), width=min(console.width, _WIDEST))
    if catalog.entries:
        console.print(summary_table({"": summarise([entry.record for entry in catalog.entries])}))
    else:
        console.print(inert(f"{catalog.path} holds no episodes yet."), soft_wrap=True)
    if catalog.torn:
        console.print("An unfinished last line was left out: the run is being written, or was killed.")


def render_latest(episode: "Episode", *, as_text: bool) -> str | None:
    """Print the question and the latest turn, or return them as text with ANSI colours."""
    text = StringIO()
    console = Console(file=text, width=_WIDEST, color_system="standard", force_jupyter=False)
    latest = range(len(episode.turns))[-1:]
    print_episode(console if as_text else Console(), Transcript.live(episode), turns=latest)
    return text.getvalue() if as_text else None
