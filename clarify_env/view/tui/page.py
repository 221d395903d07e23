"""The base of the viewer's two pages."""

from textual.containers import Vertical


class Page(Vertical, can_focus=True):
    """Holds the focus, and so the keys, for the widgets on it."""

    def watch_has_focus(self, _has_focus: bool) -> None:
        """No style depends on a page's focus, so its widgets are spared being restyled and redrawn."""
