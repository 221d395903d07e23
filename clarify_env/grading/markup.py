"""Removing the Markdown and LaTeX that models put around an answer."""

import re

_EMPHASIS = re.compile(r"\*\*+|__+|`+|</?(?:b|strong|em)>")
_LOOKALIKES = str.maketrans(
    "\uff1a\uff08\uff09\u3002\u2212\u2019\u201c\u201d\u00a0\u202f\u2009", ':().-\'""   ', "\r\u200b"
)
_FONT = re.compile(r"\\(?:text(?:bf|it|rm|tt)?|math(?:bf|rm|it|sf)|mbox|bf)\s*+\{([^{}]*+)\}")
_FRACTION = re.compile(r"\\[dt]?frac\{([\w.-]++)\}\{([\w.-]++)\}")
_MATH_MARK = re.compile(r"\\?\$|\\[()\[\]!]|\\(?:left|right|displaystyle)\b|\\(?=[%&_])")
_MATH_SPACE = re.compile(r"\\[,;: ]|\\quad\b|~")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
_WRAPPED = re.compile(r"""<(\w[^<>]*+)>|"([^"]++)"|'([^']++)'|\*([^*]++)\*|_([^_]++)_|\{(\w[^{}]*+)\}""")


def without_emphasis(text: str) -> str:
    """The text less bold and code marks, with full-width punctuation and odd spaces made plain."""
    return _EMPHASIS.sub("", text if text.isascii() and "\r" not in text else text.translate(_LOOKALIKES))


def plain(value: str) -> str:
    r"""A stated value as it would be typed, without a closing full stop.

    >>> plain(r"$\frac{1}{2}\,\text{kg}$. ")
    '1/2 kg'
    """
    value = _FRACTION.sub(r"\1/\2", _FONT.sub(r"\1", _FONT.sub(r"\1", without_emphasis(value))))
    value = _MATH_MARK.sub("", _MATH_SPACE.sub(" ", value)).replace("{,}", ",")
    value = " ".join(value.split()).rstrip(". ")
    wrapped = _WRAPPED.fullmatch(value)
    return "".join(wrapped.groups("")).strip().rstrip(".") if wrapped else value


def sentences(line: str) -> list[str]:
    """The line, split after each full stop, question mark and exclamation mark."""
    return _SENTENCE_END.split(line.strip())


def filled_lines(text: str) -> list[str]:
    """The lines that hold more than display-maths fences and rules."""
    lines = (line.strip() for line in text.split("\n"))
    return [line for line in lines if line not in ("", "\\[", "\\]", "$$", "---")]
