"""The words and short phrases of rollouts, and where among the tokens they start."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from clarify_env.chat import CONTROL_TOKEN
from clarify_env.rollout import Rollout

Phrase = tuple[str, ...]
Indices = NDArray[np.int64]

LONGEST = 3
_SPACELESS = "\u3040-\u30ff\u3400-\u9fff"  # In Chinese and Japanese, each character is a word.
_LETTERS = rf"[^\W{_SPACELESS}]+"
_WORD = re.compile(rf"({_LETTERS}(?:['\u2019-]{_LETTERS})*|{CONTROL_TOKEN.pattern}|</?think>|\S)")
_TOKENS_READ = 4000  # Of each question, to choose the phrases; whole rollouts, so that no region is favoured.
_MOST_TALLIED = 400_000


def words_of(text: str) -> Phrase:
    """Words, marks and control tokens in lower case, however a tokenizer would split them.

    >>> words_of("Wait, double-check it's 42?<|im_end|>")
    ('wait', ',', 'double-check', "it's", '42', '?', '<|im_end|>')
    """
    return tuple(_WORD.findall(_folded(text)))


def _folded(text: str) -> str:
    return text.replace("\u0130", "i").lower()  # The one letter whose lower case is longer.


class Tally:
    """In how many questions each word, mark and phrase of words appears, wherever in the response."""

    def __init__(self) -> None:
        self._questions: Counter[Phrase] = Counter()

    def add(self, rollouts: Sequence[Rollout]) -> None:
        """Read the first of one question's rollouts."""
        seen: set[Phrase] = set()
        read = 0
        for rollout in rollouts:
            words = words_of("".join(rollout.tokens))
            for size in range(1, LONGEST + 1):
                seen.update(zip(*(words[shift:] for shift in range(size)), strict=False))
            if (read := read + rollout.length) >= _TOKENS_READ:
                break
        self._questions.update(seen)
        if len(self._questions) > _MOST_TALLIED:  # Most of them were seen once, and never will be again.
            floor = np.median(list(self._questions.values()))
            self._questions = Counter({p: count for p, count in self._questions.items() if count > floor})

    def commonest(self, most: int, fewest_questions: int) -> list[Phrase]:
        """The most widespread, with ties settled by spelling. No phrase runs across punctuation."""
        common = [(-count, p) for p, count in self._questions.items() if count >= fewest_questions]
        return [p for _, p in sorted(common) if len(p) == 1 or all(word[0].isalnum() for word in p)][:most]


class Vocabulary:
    """Finds a fixed list of phrases in rollouts."""

    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self.phrases = list(dict.fromkeys(phrases))
        words = dict.fromkeys(word for phrase in self.phrases for word in phrase)
        self._digits = {word: digit for digit, word in enumerate(words, 2)}  # 1 is any other word.
        self._base = len(words) + 2
        # A phrase's code is its words as the digits of one number, which NumPy can search for.
        codes = [sum(self._digits[w] * self._base**i for i, w in enumerate(p)) for p in self.phrases]
        self._order = np.argsort(codes)
        self._codes = np.append(np.sort(codes), np.iinfo(np.int64).max)

    def find(self, tokens: Sequence[str]) -> tuple[Indices, Indices]:
        """Each occurrence's index in `phrases`, and the index of the token in which it starts."""
        pieces = _WORD.split(_folded("".join(tokens)))  # Gaps and words, in turn.
        starts = _ends(pieces)[:-1:2]
        places = np.searchsorted(_ends(tokens), starts, side="right")
        digits = np.fromiter(map(self._digits.get, pieces[1::2], repeat(1)), np.int64, len(starts))
        codes, found, where = np.zeros_like(digits), [], []
        for shift in range(LONGEST):
            codes = codes[: len(digits[shift:])] + digits[shift:] * self._base**shift
            nearest = np.searchsorted(self._codes, codes)
            [hits] = np.nonzero(self._codes[nearest] == codes)
            found.append(self._order[nearest[hits]])
            where.append(places[hits])
        return np.concatenate(found), np.concatenate(where)


def _ends(pieces: Sequence[str]) -> Indices:
    return np.fromiter(map(len, pieces), np.int64, len(pieces)).cumsum()
