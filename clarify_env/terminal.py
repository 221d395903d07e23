"""Showing text from users and models without letting it act on the terminal."""

import re

from rich.text import Text

# Control codes but for the newline, then line separators, direction overrides and lone surrogates.
_ACTIVE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Replace each character that could move the cursor with one that shows. The length stays the same.

    >>> printable("\x1b[2J\tx")
    '␛[2J x'
    """
    return _ACTIVE.sub(lambda match: _picture(match[0]), text)


def inert(text: str, style: str = "") -> Text:
    """Rich text in which neither markup nor escape codes have any effect."""
    return Text(printable(text), style)


def _picture(character: str) -> str:
    if character == "\t":
        return " "
    return chr(0x2400 + ord(character)) if character < " " else "\ufffd"
