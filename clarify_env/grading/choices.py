"""Which option a piece of text names."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from clarify_env.grading.markup import plain, sentences

_NAMED = r"(?i:(?:the )?(?:option|choice|letter|answer):? )"
_ALONE = re.compile(rf"{_NAMED}?[(\[<{{*_\"' ]{{0,3}}([A-Za-z])[)\]>}}*_\"'.: ]{{0,4}}")
_LEADING = re.compile(
    rf"(?:[-*>] )?{_NAMED}?(?:[(\[<*_\"']{{1,2}} ?([A-Z]) ?[)\]>*_\"']|\(?([a-z])\)"
    r"|([A-Z])(?![\w'(^/+]|[-.]\w| ?[=\u2248]))"
)
# "A" and "I" are words too, unless what follows could not follow the word.
_AS_WORD = re.compile(r"[AI] (?!(?:because|since|as|which|is|and|or|for|with|based|given|but)\b)[a-z\d]")
_REJECTED = re.compile(r"\)? is (?:not|incorrect|wrong)\b")
_SECOND_LETTER = re.compile(
    r"\)?(?:,? (?:and|or|&) |, ?| ?/ ?)(?:option )?\(?([A-Z])\)?(?=$|[.,;]| (?:and|or)\b)"
)
_MARKED = re.compile(r"(?<![\w)])\(([A-Z])\)|\b(?i:option|choice|answer(?! [AI] [a-z])) ([A-Z])\b(?!')")
_NUMBER_AND_UNIT = re.compile(r"(-?[\d.]++)\D*+")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3})")


class Choices:
    """A question's options, prepared for looking up."""

    def __init__(self, options: Sequence[str]) -> None:
        self._options = dict(zip(ascii_uppercase, options, strict=False))
        self._keys = {letter: _key(plain(option)) for letter, option in self._options.items()}
        self._folded = {letter: key.casefold() for letter, key in self._keys.items()}

    def same(self, one: str, other: str, /) -> bool:
        """Whether two letters are one choice: a few published questions list an option twice."""
        text = self._options.get(one)
        return one == other or (bool(text) and text == self._options.get(other))

    def stated(self, value: str) -> set[str]:
        """The letters that an answer statement's value gives: none, one, or several if it hedges.

        >>> choices = Choices(["red", "green", "A blue one"])
        >>> choices.stated("(B) green"), choices.stated("A blue one.")
        ({'B'}, {'C'})
        """
        value = plain(value)
        if letter := self.alone(value) or self.by_text(value):
            return {letter}
        sentence = plain(sentences(value)[0])
        if letters := self.leading(value):
            return letters
        clause = re.split(r", | because | since ", sentence, maxsplit=1)[0]
        if letter := self.by_text(sentence) or self._by_number(sentence) or self.by_text(clause):
            return {letter}
        marked = self.marked(sentence)
        return marked if len(marked) == 1 and not is_negated(sentence) else set()

    def alone(self, value: str) -> str | None:
        """The letter, if the value is nothing else."""
        match = _ALONE.fullmatch(value)
        if not match or match[1].upper() not in self._options:
            return None
        return (match[1].islower() and self.by_text(match[1])) or match[1].upper()

    def leading(self, value: str) -> set[str]:
        """The letter that opens the value, and a second one joined to it by "and" or "or"."""
        match = _LEADING.match(value)
        if not match or _AS_WORD.match(value) or _REJECTED.match(value, match.end()):
            return set()
        if letter := self.by_text(" ".join(value.split(" ", 2)[:2]).rstrip(",")):
            return {letter}  # the letter opens an option's text, as in "E. coli, because"
        first = "".join(match.groups("")).upper()
        second = _SECOND_LETTER.match(value, match.end())
        return {first, second[1] if second else first} & set(self._options)

    def marked(self, sentence: str) -> set[str]:
        """The letters written as "(B)" or "option B"."""
        return {"".join(groups) for groups in _MARKED.findall(sentence)} & set(self._options)

    def by_text(self, value: str) -> str | None:
        """The option with this text. Case counts only where it tells options apart."""
        key = _key(value)
        if not key:
            return None
        for wanted in (key, key[1:-1]) if key[0] + key[-1] == "()" else (key,):
            found = [letter for letter, option in self._keys.items() if option == wanted]
            folded = wanted.casefold()
            if found := found or [letter for letter, option in self._folded.items() if option == folded]:
                return found[0] if all(self.same(found[0], letter) for letter in found) else None
        return None

    def _by_number(self, value: str) -> str | None:
        """The one option that is this number with a unit."""
        key = _key(value)
        numbers = ((letter, _NUMBER_AND_UNIT.fullmatch(option)) for letter, option in self._keys.items())
        found = [letter for letter, number in numbers if number and number[1] == key]
        return found[0] if len(found) == 1 else None


def is_negated(sentence: str) -> bool:
    """Whether the sentence may be ruling an option out."""
    return bool(
        re.search(
            r"(?i)\b(?:not|cannot|n?either|none|incorrect|wrong|eliminat\w+|rules? out)\b|n't", sentence
        )
    )


def _key(text: str) -> str:
    # Some MedQA options end in a stray quotation mark.
    text = _THOUSANDS_COMMA.sub("", text).rstrip('". ').lstrip('"')
    return re.sub(r"(?i)^(?:the|an?) (?=\w\w)", "", text).replace(" ", "")
