"""An episode, or a screen, as one self-contained SVG or HTML file."""

import re
from io import StringIO
from pathlib import Path

from rich.color import Color
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from clarify_env.errors import SettingsError
from clarify_env.runs.folder import storage_errors
from clarify_env.view.curves import Alignment
from clarify_env.view.palette import THEMES, Palette, ThemeName
from clarify_env.view.response import Response, heat_legend
from clarify_env.view.transcript import Transcript
from clarify_env.view.turn import episode_view, turn_view

_WIDTH = 100
# Rich's fonts would be fetched from the web, and XML has no place for these two characters.
_UNWANTED = re.compile(r"^ *@font-face \{\n[^}]*\}\n|[\ufffe\uffff]", re.MULTILINE)


def export_episode(
    transcript: Transcript,
    path: Path,
    number: int | None = None,
    alignment: Alignment = Alignment.RELATIVE,
    theme: ThemeName = "dark",
) -> None:
    """Write every turn, each with one response coloured by entropy. The suffix chooses the format."""
    suffix, palette = path.suffix.lower(), THEMES[theme]
    if suffix not in (".svg", ".html"):
        raise SettingsError(f"Cannot export to {path}: its name must end in .svg or .html.")
    views = (
        turn_view(transcript, turn, palette, alignment, extra=_response(transcript, turn, palette))
        for turn in range(len(transcript.record.turns))
    )
    console = Console(
        file=StringIO(), width=_WIDTH, record=True, color_system="truecolor", force_jupyter=False
    )
    console.print(episode_view(transcript, views, palette, number))
    background, text = (
        Color.parse(c or "default").get_truecolor() for c in (palette.background, palette.text)
    )
    colours = TerminalTheme(background, text, [text] * 8)
    if suffix == ".svg":
        save(console.export_svg(title="clarify-env", theme=colours), path)
    else:
        save(console.export_html(theme=colours), path)


def save(document: str, path: Path) -> None:
    """Write an SVG or HTML document that Rich made."""
    with storage_errors(f"write {path}"):
        path.write_text(_UNWANTED.sub("", document), "utf-8")


def _response(transcript: Transcript, turn: int, palette: Palette) -> list[RenderableType]:
    if not transcript.sides(turn):
        return []
    rollout = transcript.featured(turn, "clarified")
    response = Response(transcript, turn, "clarified", rollout, _WIDTH, palette)
    lines = [
        *map(response.line, range(len(response))),
        heat_legend(transcript.settings.top_logprobs, palette),
        [],
    ]
    return [
        Text(f"Clarified rollout {rollout + 1}", f"bold {palette.muted}"),
        Segments(segment for line in lines for segment in (*line, Segment.line())),
    ]
