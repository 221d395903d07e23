"""Passing messages, whose text may come from a file or a server."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.dom import DOMNode

from clarify_env.errors import ClarifyError
from clarify_env.terminal import printable


def tell(node: DOMNode, message: str) -> None:
    """Show a message for a few seconds."""
    node.app.notify(printable(message), markup=False)


@contextmanager
def errors_shown(node: DOMNode) -> Iterator[None]:
    """Show the library's errors, and carry on: one damaged episode must not close the viewer."""
    try:
        yield
    except ClarifyError as error:
        node.app.notify(printable(str(error)), severity="error", timeout=15, markup=False)
