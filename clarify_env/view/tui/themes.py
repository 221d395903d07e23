"""The palettes as Textual themes."""

from textual.dom import DOMNode
from textual.theme import Theme

from clarify_env.view.palette import COLOURLESS, THEMES, Palette, ThemeName


def textual_theme(name: ThemeName) -> Theme:
    """The theme that colours borders, bars and inputs to match a palette."""
    palette = THEMES[name]
    return Theme(
        name,
        primary=palette.clarified,
        accent=palette.baseline,
        success=palette.good,
        error=palette.bad,
        foreground=palette.text,
        background=palette.background,
        surface=palette.shade,
        panel=palette.shade,
        dark=name == "dark",
    )


def theme_of(node: DOMNode) -> ThemeName:
    """The theme that is on."""
    return "dark" if node.app.current_theme.dark else "light"


def palette_of(node: DOMNode) -> Palette:
    """The palette to draw with now."""
    return COLOURLESS if node.app.no_color else THEMES[theme_of(node)]
