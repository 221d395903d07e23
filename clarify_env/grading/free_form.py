"""Answers without options: numbers, yes or no, bracket sequences, word lists and other text."""

import re
from fractions import Fraction

from clarify_env.grading.markup import filled_lines, plain, sentences
from clarify_env.grading.statements import statements_from_last

_BRACKETS = re.compile(r"[()\[\]{}<> ]+")
_MATH_FENCES = re.compile(r"\\\((.*)\\\)\.?|\\\[(.*)\\\]\.?")
_NUMBER = r"[-+]?(?:\d{1,3}(?:,\d{3}){1,30}|\d{1,100}|(?=\.\d))(?:\.\d{1,100}|/[1-9]\d{0,99})?"
_QUANTITY = re.compile(
    rf"(?:\w ?= ?)?({_NUMBER})(?! (?:or|to|and|hundred|thousand|[mb]illion)\b)(?:$|,? [^\W\d]\D*+$)"
)
_VERDICT = re.compile(r"(yes|no|true|false|valid|invalid)(?:$|[,.;:!]| [-(\u2013\u2014]| because)", re.I)
_COMMENT = re.compile(
    r"(?:based on|correct,?|because|derived|obtained|consistent with) |correct\.|as follows"
)


def stated_answer(text: str, gold: str) -> str | None:
    """The last stated value, or a reply that is nothing but a value. `gold` gives only its form."""
    statements = (found for found in statements_from_last(text) if not _COMMENT.match(found.value))
    values = (value for found in statements if not found.conditional and (value := _value(found.value, gold)))
    if stated := next(values, None):
        return stated
    lines = filled_lines(text)
    if not lines:
        return None
    if _VERDICT.fullmatch(gold) and (verdict := _VERDICT.match(lines[0]) or _VERDICT.match(lines[-1])):
        return verdict[1]
    is_bare = len(lines) == 1 and len(lines[0].split()) <= max(len(gold.split()), 1)
    return (_value(lines[0], gold) or None) if is_bare else None


def same_answer(prediction: str, gold: str, /) -> bool:
    """Equality of numbers by value, of brackets in order, and of words whatever their case and commas.

    >>> same_answer("1,250.0", "1250"), same_answer("Ant, bee", "ant bee"), same_answer("7", "-7")
    (True, True, False)
    """
    if _BRACKETS.fullmatch(gold):
        return prediction.replace(" ", "") == gold.replace(" ", "")
    gold = plain(gold)
    if re.fullmatch(_NUMBER, gold) and re.fullmatch(_NUMBER, prediction):
        return Fraction(gold.replace(",", "")) == Fraction(prediction.replace(",", ""))
    return _words(prediction) == _words(gold)


def _value(stated: str, gold: str) -> str:
    """The value without its markup and the remarks that follow it."""
    if _BRACKETS.fullmatch(gold):
        # General clean-up would take these brackets for markup.
        fenced = _MATH_FENCES.fullmatch(stated)
        inner = "".join(fenced.groups("")) if fenced else sentences(stated)[0]
        return " ".join(re.sub(r"\\(?:text|[,; ])|[\\$\"',.]", " ", inner).split())
    value = plain(stated)
    if ". " not in gold:
        value = plain(sentences(value)[0])
    if _VERDICT.fullmatch(gold) and (verdict := _VERDICT.match(value)):
        return verdict[1]
    if re.fullmatch(_NUMBER, gold) and (quantity := _QUANTITY.match(value.partition(" (")[0])):
        return quantity[1]
    return value


def _words(text: str) -> list[str]:
    return [word.strip("\"'") for word in re.split(r",? |,(?!\d)", text.casefold()) if word]
