"""The places where a response says what its answer is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from clarify_env.grading.markup import filled_lines

_CUE = re.compile(
    r"(?P<box>\\(?:boxed|fbox)[ ]?\{)|<answer>|\u7b54\u6848[ ]?[\u662f\u4e3a:]"
    r"|\b(?:answers?|(?:correct|right|best|closest|final|appropriate|accurate|likely)[ ](?:option|choice))"
    r"(?:[\"'*]?[ ]{0,3}[:=]"
    r"|(?:[ ](?:choice|option|letter|here|(?:to|that|which|from|among|for|based)[ ][^.:\n]{1,60}?))?"
    r"[ ](?:is|are|(?:should|must|will|(?P<would>would))[ ]be|remains|(?:seems|appears)[ ]to[ ]be)\b)"
    r"|^[# ]{0,7}(?:final[ ])?answer[ ]{0,3}$",
    re.IGNORECASE | re.MULTILINE,
)
_FILLER = re.compile(
    r"(?:[\s:,\u2026]|\.\.\.|(?:therefore|thus|then|indeed|clearly|actually|still|(?:most )?likely"
    r"|probably|definitely)\b)*+",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|unless|suppose|assume|incorrect|wrong|other|remaining|possible|previous|initial|tempting)"
    r" (?:that )?(?:the )?(?:correct |final )?$",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:if|had|otherwise)\b", re.IGNORECASE)
_PROSE = re.compile(r"(?!none|not )[a-z]{2}|[.?]")
_BRACE = re.compile(r"\\.|[{}]")
_ONLY_BRACKETS = re.compile(r"[()\[\]{}<>\\$. ]+")
_LOOK_BACK_CHARS = 120


@dataclass(frozen=True, slots=True)
class Statement:
    r"""One "Answer: ...", "the answer is ..." or `\boxed{...}`.

    Attributes:
        value: The rest of the line, the next line if that is empty, or the box's content.
        end: Where the cue ends in the response.
        conditional: Whether it says what the answer would be under some condition.
    """

    value: str
    end: int
    conditional: bool


def has_statement(text: str) -> bool:
    """Whether the text states any answer, readable or not; "which answer is best" does not."""
    return any(not _PROSE.match(statement.value) for statement in statements_from_last(text))


def statements_from_last(text: str) -> Iterator[Statement]:
    """Each statement, latest first. A value stops at the next cue, so the work is linear.

    >>> [statement.value for statement in statements_from_last("The answer is 3. No, Answer: 4")]
    ['4', '3. No,']
    """
    stop = len(text)
    for cue in reversed(list(_CUE.finditer(text))):
        rest, stop = text[cue.end() : stop], cue.start()
        before = text[max(stop - _LOOK_BACK_CHARS, 0) : stop].rpartition("\n")[2].rpartition(". ")[2]
        value = _box_content(rest) if cue["box"] else _first_line(rest)
        if value and not _SUPPOSED.search(before):
            yield Statement(value, cue.end(), bool(cue["would"] and _CONDITION.search(before + " " + value)))


def _first_line(rest: str) -> str:
    lines = filled_lines(_FILLER.sub("", rest.partition("</answer>")[0], count=1))
    return lines[0] if lines else ""


def _box_content(rest: str) -> str:
    """What precedes the box's closing brace; nothing if it never closes."""
    line = rest.partition("\n")[0]
    if _ONLY_BRACKETS.fullmatch(line):  # an answer of brackets need not balance
        return line.rpartition("}")[0].strip()
    depth = 1
    for brace in _BRACE.finditer(rest):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return rest[: brace.start()].strip()
    return ""
