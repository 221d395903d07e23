"""Section 2.1: a question's technical terms become initialisms, at nested levels."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

from msgspec.structs import replace

from clarify_env.questions import Question
from clarify_env.seeds import derive_seed
from clarify_env.templates import lettered

LEVELS = (0, 25, 50, 75, 100)

Term = tuple[str, ...]
"""A term's words, without their case."""

_WORD = re.compile(r"(?<![\\\w])[^\W\d_]\w*(?:['\u2019]\w+)?")  # After a backslash it is LaTeX.
_JOINER = re.compile(r"[^\S\n]+|[-\u2010-\u2013]")
_MOST_WORDS = 8


def _folded(word: str) -> str:
    return word.casefold().replace("\u2019", "'")


def read_terms(names: Iterable[str]) -> frozenset[Term]:
    """The names that can be masked. One word is not enough: its initial would pass for an option's letter.

    >>> read_terms(["Page-fault", "entropy"])
    frozenset({('page', 'fault')})
    """
    terms = (tuple(map(_folded, _WORD.findall(name))) for name in names)
    return frozenset(term for term in terms if 2 <= len(term) <= _MOST_WORDS)


def _uses(text: str, terms: frozenset[Term]) -> Iterator[tuple[Term, int, int]]:
    """Each term in the text, and its span less any plural s. Of overlapping ones, the first and longest."""
    words = list(_WORD.finditer(text))
    folded = [_folded(word[0]) for word in words]
    joined = [bool(_JOINER.fullmatch(text, a.end(), b.start())) for a, b in pairwise(words)] + [False]
    free_from = 0
    for first in range(len(words)):
        found, last = None, first
        while first >= free_from and joined[last] and last - first + 1 < _MOST_WORDS:
            last += 1
            if (phrase := tuple(folded[first : last + 1])) in terms:
                found = phrase, ""
            elif phrase[-1].endswith("s") and (singular := (*phrase[:-1], phrase[-1][:-1])) in terms:
                found = singular, "s"
        if found:
            free_from = first + len(found[0])
            yield found[0], words[first].start(), words[free_from - 1].end() - len(found[1])


@lru_cache(maxsize=1)  # A user's list serves every question.
def _singulars(terms: frozenset[Term]) -> frozenset[Term]:
    return frozenset((*term[:-1], term[-1][:-1]) for term in terms if term[-1].endswith("s"))


def _plural(term: Term) -> Term:
    return (*term[:-1], term[-1] + "s")


def _as_used(text: str, terms: frozenset[Term]) -> frozenset[Term]:
    """The terms, with a plural giving way to its singular where the text has that."""
    used = {term for term, _, end in _uses(text, _singulars(terms)) if not text[end : end + 1].isalpha()}
    return terms.difference(map(_plural, used)) | used if used else terms


def _initialism(term: Term) -> str:
    return "".join(word[0] for word in term).upper()


@dataclass(frozen=True)
class Masking:
    """One question and the order in which its terms are masked.

    >>> masking = Masking.of(Question("Why are page faults slow?"), read_terms(["page fault"]), seed=0)
    >>> masking.at(100).text, masking.glossary(100)
    ('Why are PFs slow?', {'PF': 'page fault'})

    Attributes:
        question: The original.
        terms: All that were looked for.
        spellings: Those that are masked, in order, as the question spells them.
        offset: From 0 to 99. It rounds the number of masked terms up or down at random, so that a
            level masks its share on average even where questions have only one or two.
    """

    question: Question
    terms: frozenset[Term]
    spellings: Mapping[Term, str]
    offset: int

    @classmethod
    def of(cls, question: Question, terms: frozenset[Term], seed: int) -> Self:
        """Take the terms that the question's text uses, but none whose initialism is taken.

        Masking thus loses nothing that a glossary cannot restore, and never makes two options alike.
        """
        terms = _as_used(question.text, terms)
        taken, spellings = set(_WORD.findall(lettered(question))), {}
        # A reply that gave such a term by its initialism would be right, and be graded wrong.
        in_answer = {term for term, _, _ in _uses(question.answer or "", terms)}
        for term, start, end in _uses(question.text, terms):
            if term not in in_answer and taken.isdisjoint({short := _initialism(term), short + "s"}):
                taken.add(short)
                spellings[term] = question.text[start:end]
        order = sorted(spellings, key=lambda term: derive_seed("order", seed, question.text, term))
        offset = derive_seed("offset", seed, question.text) % 100
        return cls(question, terms, {term: spellings[term] for term in order}, offset)

    def masked(self, level: int) -> list[Term]:
        """The terms that are masked at a level, given in percent."""
        return list(self.spellings)[: (level * len(self.spellings) + self.offset) // 100]

    def glossary(self, level: int) -> dict[str, str]:
        """What each initialism at this level stands for, in alphabetical order."""
        return dict(sorted((_initialism(term), self.spellings[term]) for term in self.masked(level)))

    def at(self, level: int) -> Question:
        """The question with this level's terms masked, in its text and its options."""
        masked = self.masked(level)

        def mask(text: str) -> str:
            for term, start, end in reversed(list(_uses(text, self.terms))):
                if term in masked:
                    text = text[:start] + _initialism(term) + text[end:]
            return text

        original = self.question
        if not masked:
            return original
        return replace(original, text=mask(original.text), options=tuple(map(mask, original.options)))


def unused_terms(names: Iterable[str], maskings: Iterable[Masking]) -> list[str]:
    """The names that mask nothing in any of these questions."""
    used = {form for masking in maskings for term in masking.spellings for form in (term, _plural(term))}
    return [name for name in names if used.isdisjoint(read_terms([name]))]
