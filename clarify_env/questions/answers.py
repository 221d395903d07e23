"""Which option a gold answer means.

One answer can often be read in several ways: `2` may be an option's text, the second option or the
third. A source is taken to write all its answers in one way, so its other rows settle that.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from string import ascii_uppercase
from typing import Literal, get_args

from clarify_env.errors import QuestionsError

Way = Literal["label", "text", "from 0", "from 1"]
Readings = dict[Way, str]
"""The letter that an answer means, in each way that it can be read."""

ALL_WAYS: frozenset[Way] = frozenset(get_args(Way))
_COUNTS: frozenset[Way] = frozenset({"from 0", "from 1"})
_LABEL = re.compile(r"(?:(?:option|choice)[ _]?)?\(?([a-z]|\d{1,2})(?:\.0|[.)])?")
_LABEL_AND_TEXT = re.compile(r"\(?([a-z]|\d{1,2})(?:[.):]| -) (.+)")
_NAME_THE_WAY = (
    "Name the column 'answer_letter', 'answer_text', 'answer_index' (from 0) or 'answer_number' (from 1)."
)


def read_answer(answer: str, options: Mapping[str, str], ways: frozenset[Way] = ALL_WAYS) -> Readings:
    """Every reading among `ways`. `options` are under their own labels, which are letters or numbers.

    >>> read_answer("2", {"A": "4", "B": "8", "C": "2"})
    {'text': 'C', 'from 0': 'C', 'from 1': 'B'}
    """
    letters, loose = ascii_uppercase[: len(options)], _loosely(answer)
    by_label = dict(zip(letters, letters, strict=True)) | dict(zip(options, letters, strict=True))
    texts = list(options.values())
    label = match[1].upper() if (match := _LABEL.fullmatch(loose)) else ""
    readings: Readings = {"label": by_label[label]} if label in by_label else {}
    exact = answer if answer in texts else answer.removesuffix(".0")  # as a data frame saves a whole number
    if exact in texts:
        readings["text"] = letters[texts.index(exact)]
    elif not readings:
        texts = list(map(_loosely, texts))
        if loose in texts:
            readings["text"] = letters[texts.index(loose)]
        elif (both := _LABEL_AND_TEXT.fullmatch(loose)) and (letter := by_label.get(both[1].upper())):
            readings |= {"label": letter} if texts[letters.index(letter)] == both[2] else {}
    # Where options have their own numbers, a number is a label, unless its column says how it counts.
    if label.isdecimal() and ("A" in options or len(ways & _COUNTS) == 1):
        readings.pop("label", None)
        counts: Readings = {"from 0": letters[int(label) :][:1], "from 1": f" {letters}"[int(label) :][:1]}
        readings |= {way: letter for way, letter in counts.items() if letter.strip()}
    return {way: letter for way, letter in readings.items() if way in ways}


def shared_ways(rows: Iterable[Readings]) -> frozenset[Way]:
    """The ways that fit every row. Where none does, rows may mix labels and texts, but not counts."""
    return ALL_WAYS.intersection(*rows) or ALL_WAYS - _COUNTS


def settle(answer: str, readings: Readings, ways: frozenset[Way]) -> str:
    """The one letter that an answer means in these ways."""
    found = sorted({letter for way, letter in readings.items() if way in ways})
    if len(found) == 1:
        return found[0]
    if found:
        problem = f"could be option {' or '.join(found)}, and no other row settles it"
    else:
        problem = "is no option's text, and the other rows do not count options as it would"
    raise QuestionsError(f"the answer {answer!r:.80} {problem}. {_NAME_THE_WAY}")


def _loosely(text: str) -> str:
    """Less what people do not see or mean: case, spacing, and how Unicode spells a character."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\u200b", ""))
    return " ".join(text.casefold().split())
