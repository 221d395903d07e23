"""Training and evaluation splits, and seeded subsets."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from clarify_env.errors import QuestionsError, SettingsError
from clarify_env.questions.question import Question

Split = Literal["all", "train", "eval"]

# Changing this or `_side` would move questions that agents were trained on into evaluation.
_EVAL_ONE_IN = 4


def select_questions(
    questions: Iterable[Question], *, split: Split = "all", limit: int | None = None, seed: int = 0
) -> Sequence[Question]:
    """One side of a set, or a random subset of that side.

    Args:
        questions: The set.
        split: A question's side depends on its text alone, with case and white space folded.
            About a quarter fall on `eval`. A question's own `fixed_split` overrules this.
        limit: The most questions to take, in random order; a smaller limit gives a prefix of a
            larger one. Unset, the whole side in its original order.
        seed: Chooses the subset, and never the side.
    """
    if split not in get_args(Split):
        raise SettingsError(f"split={split!r} is not valid. Use all, train or eval.")
    if limit is not None and limit < 1:
        raise SettingsError(f"limit={limit} is not valid. Use 1 or more, or leave it unset.")
    side = [question for question in questions if split == "all" or _side(question) == split]
    if limit is None:
        return side
    # Ranking by hash, unlike a shuffle, gives the same subset on every Python and in any row order.
    return sorted(side, key=lambda question: _hash(f"{seed}\0{question.id}\0{question.text}"))[:limit]


def select_distinct(
    questions: Iterable[Question], *, split: Split, limit: int | None, seed: int
) -> Sequence[Question]:
    """`select_questions` for a measurement. Copies count once, or they would pass for more evidence."""
    distinct: dict[object, Question] = {}
    for question in questions:
        distinct.setdefault((question.text, question.options), question)
    if chosen := select_questions(distinct.values(), split=split, limit=limit, seed=seed):
        return chosen
    raise QuestionsError(f"None of these questions falls in the {split} split. Use --split all.")


def folded(text: str) -> str:
    """The text without its case and white space, in which copies of a question differ."""
    return "".join(text.casefold().split())


def _side(question: Question) -> Split:
    if question.fixed_split:
        return question.fixed_split
    return "eval" if _hash(folded(question.text)) % _EVAL_ONE_IN == 0 else "train"


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8])
