"""Colours. Nothing is told by colour alone, so every view also works without it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from rich.color import Color, blend_rgb
from rich.console import Console
from rich.style import Style

ThemeName = Literal["dark", "light"]
Side = Literal["baseline", "clarified"]
SIDES: tuple[Side, Side] = ("baseline", "clarified")


@dataclass(frozen=True)
class Palette:
    """Rich colours by role. The defaults are the terminal's own, which suit its unknown background."""

    baseline: str = "yellow"
    clarified: str = "cyan"
    good: str = "green"
    bad: str = "red"
    muted: str = "dim"
    hot: str = "red"
    text: str | None = None
    background: str | None = None
    shade: str | None = None
    coloured: bool = True

    def of(self, side: Side) -> str:
        """The colour of one side's curve."""
        return self.baseline if side == "baseline" else self.clarified

    @cached_property
    def heat(self) -> list[Style]:
        """Styles for tokens, from no entropy to the most that there can be."""
        if not self.background:
            return [Style.parse(name) for name in ("dim", "none", "bold", "bold italic")]
        cold, hot = (Color.parse(name).get_truecolor() for name in (self.background, self.hot))
        return [Style(bgcolor=blend_rgb(cold, hot, (level / 7) ** 1.5).hex) for level in range(8)]


TERMINAL = Palette()
COLOURLESS = replace(
    TERMINAL, baseline="default", clarified="default", good="default", bad="default", coloured=False
)
THEMES: dict[ThemeName, Palette] = {
    "dark": Palette(
        baseline="#f0b35a",
        clarified="#56c8f5",
        good="#6fdc8c",
        bad="#ff7b86",
        muted="#8b95a7",
        hot="#c2364f",
        text="#e3e7ee",
        background="#12151c",
        shade="#1e2430",
    ),
    "light": Palette(
        baseline="#b35c00",
        clarified="#0563c1",
        good="#17753a",
        bad="#c2273b",
        muted="#646d7c",
        hot="#ff8266",
        text="#1c2230",
        background="#fdfdfb",
        shade="#eceff4",
    ),
}


def palette_for(console: Console) -> Palette:
    """The palette for printing to this console."""
    return COLOURLESS if console.no_color or console.color_system is None else TERMINAL
