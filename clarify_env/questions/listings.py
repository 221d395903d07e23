"""Several options written out in one cell."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from string import ascii_uppercase

from clarify_env.errors import QuestionsError

_LETTERED = re.compile(r"\(?([A-Za-z])[.):]\s+(\S.*)", re.DOTALL)
_FIRST_LABEL = re.compile(r"(\(?)([Aa1])([.):])\s")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")


def split_listing(cell: str) -> Iterable[object]:
    """A cell's options: as JSON or pandas wrote them, after their labels, or between separators.

    >>> split_listing("A) this; or so, B) that"), split_listing("this; that")
    ({'A': 'this; or so', 'B': 'that'}, ['this', ' that'])
    """
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            parsed: Iterable[object] = json.loads(cell, parse_float=str)
            return parsed
        with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            if (parsed_repr := _parse_repr(cell)) is not None:
                return parsed_repr
    return _split_at_labels(cell) or _split_at_separators(cell)


def labels_like(first: str, count: int) -> list[str]:
    """That many numbers from `first`, if it is 0 or 1, and letters otherwise."""
    return [str(int(first) + i) for i in range(count)] if first in ("0", "1") else [*ascii_uppercase[:count]]


def without_labels(options: Sequence[str]) -> list[str]:
    """The options less their own 'A.', 'B.', ...; nothing unless all have one."""
    bare = []
    for letter, option in zip(ascii_uppercase, options, strict=False):
        match = _LETTERED.fullmatch(option.strip())
        if not match or match[1].upper() != letter:
            return []
        bare.append(match[2])
    return bare if len(bare) == len(options) else []


def _parse_repr(cell: str) -> Iterable[object] | None:
    """A list or dict of strings as pandas writes it.

    It goes string by string because NumPy leaves out the commas, and Python would then join them.
    """
    if _QUOTED.sub("", cell[1:-1]).strip(",: \n"):
        return None
    strings = [ast.literal_eval(quoted) for quoted in _QUOTED.findall(cell)]
    return dict(zip(strings[::2], strings[1::2], strict=True)) if cell[0] == "{" else strings


def _split_at_labels(cell: str) -> dict[str, str]:
    """Each label is written as the first is, and follows the same separator as the second."""
    if not (first := _FIRST_LABEL.match(cell)):
        return {}
    opening, start, closing = map(re.escape, first.groups())
    labels = labels_like(start, len(ascii_uppercase))
    marks = [opening + (label.lower() if start == "a" else label) + closing for label in labels]
    # The strongest separator wins, so that an option may mention "vitamin B. " or "both A) and B) ".
    for separator in (r"\n", r"\|", ";", ",", " "):
        options, rest = [], cell[first.end() :]
        for mark in marks[1:]:
            if not (found := re.search(rf"{separator}\s?\s?\s?{mark}\s", rest)):
                break
            options.append(rest[: found.start()].strip())
            rest = rest[found.end() :]
        if options:
            if re.search(rf"[\s|;,](?:{'|'.join(marks[len(options) + 1 :][:2]) or '$^'})\s", rest):
                raise QuestionsError(f"the options {cell!r:.80} skip a label or change their separator.")
            return dict(zip(labels, [*options, rest], strict=False))
    return {}


def _split_at_separators(cell: str) -> list[str]:
    if "\n" in cell:
        return [line for line in cell.split("\n") if line.strip()]
    options = cell.split(separator := "|" if "|" in cell else ";")
    if not _unclosed(cell) and any(map(_unclosed, options)):
        raise QuestionsError(
            f"{separator} stands inside brackets in the options {cell!r:.80}. "
            "Write them as a JSON list, or one to a line."
        )
    return options


def _unclosed(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
