"""The footer and the help, both made from the key bindings."""

from collections.abc import Iterable, Sequence

from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widget import Widget

from clarify_env.view.palette import Palette
from clarify_env.view.tui.themes import palette_of


def key(keys: str, action: str, label: str = "", explained: str = "", shown_as: str | None = None) -> Binding:
    """A binding. It is in the footer if it has a `label`, and in the help if it is `explained`."""
    return Binding(keys, action, label, show=bool(label), key_display=shown_as or keys, tooltip=explained)


def clickable(text: Text, action: str) -> Text:
    """Make a click on the text run an action."""
    text.stylize(Style(meta={"@click": action}))
    return text


def key_help(title: str, bindings: Iterable[BindingType], palette: Palette) -> Text:
    """A section of the help."""
    text = Text.assemble((f"{title}\n", f"bold {palette.muted}"))
    for binding in bindings:
        if isinstance(binding, Binding) and binding.tooltip:
            text.append(f"{binding.key_display:>10}", f"bold {palette.clarified}")
            text.append(f"  {binding.tooltip}\n")
    return text


class KeyBar(Widget):
    """As many of the focused widget's keys as fit, then the app's. Each can be clicked.

    Textual's own footer mounts a widget for each key whenever focus moves, which delays that key's answer.
    """

    def on_mount(self) -> None:
        self.auto_links = False
        self.watch(self.screen, "focused", self._focus_moved)

    def _focus_moved(self) -> None:
        self.refresh()

    def render(self) -> Text:
        own = self._keys(self.screen.focused.BINDINGS if self.screen.focused else [], "focused")
        typing = self.screen.focused and self.screen.focused.check_consume_key("q", "q")
        last = Text().join([] if typing else self._keys(self.app.BINDINGS, "app"))
        bar = Text(no_wrap=True)
        for item in own:
            if bar.cell_len + item.cell_len + last.cell_len > self.size.width:
                break
            bar += item
        bar.align("left", max(self.size.width - last.cell_len, 0))
        return bar + last

    def _keys(self, bindings: Sequence[BindingType], owner: str) -> list[Text]:
        style = f"bold {palette_of(self).clarified}"
        return [
            clickable(
                Text.assemble((f" {b.key_display}", style), f" {b.description} "),
                b.action if "app." in b.action else f"{owner}.{b.action}",
            )
            for b in bindings
            if isinstance(b, Binding) and b.show
        ]
