"""Grading one response."""

import re
from dataclasses import dataclass
from functools import partial

from clarify_env.grading.choices import Choices
from clarify_env.grading.free_form import same_answer, stated_answer
from clarify_env.grading.multiple_choice import chosen_letter
from clarify_env.grading.scope import candidate_parts
from clarify_env.grading.statements import has_statement
from clarify_env.questions import Question

_GOLD_LETTER = re.compile(r"\(?([A-Z])\)?")
_LISTED_OPTION = re.compile(r"^\(?([A-Z])[.)] (.+)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Grade:
    """What a response answered, and whether that is right.

    Attributes:
        prediction: The letter for multiple choice, the stated text otherwise; None for no answer.
        correct: False also where there is no prediction or the question has no gold answer.
    """

    prediction: str | None
    correct: bool


def grade(question: Question, response: str, *, cut: bool = False) -> Grade:
    """Read the final answer, never the reasoning, and never guess.

    Args:
        question: The question that was asked.
        response: The model's reply, with or without its thinking block.
        cut: Whether the token cap ended the reply (`Rollout.cut`). It then has no answer.

    >>> grade(Question("2+2?", ("3", "4"), "B"), "<think>The answer is A?</think>**Answer:** 4")
    Grade(prediction='B', correct=True)
    """
    if cut:
        return Grade(None, False)
    gold = (question.answer or "").strip()
    letter = _GOLD_LETTER.fullmatch(gold)
    if options := question.options or (letter and _listed_options(question.text, gold)):
        choices = Choices(options)
        gold = letter[1] if letter else choices.by_text(gold) or ""
        read, same = partial(chosen_letter, choices=choices), choices.same
    else:
        read, same = partial(stated_answer, gold=gold), same_answer
    for part in candidate_parts(question, response):
        if prediction := read(part):
            return Grade(prediction, bool(gold) and same(prediction, gold))
        if has_statement(part):
            break
    return Grade(None, False)


def _listed_options(text: str, gold: str) -> tuple[str, ...]:
    """The options that a question with a letter for its answer lists in its own text, if it does."""
    listed = dict(_LISTED_OPTION.findall(text))
    if gold.strip("()") not in listed and not gold.startswith("("):
        return ()  # a one-letter answer, such as potassium's symbol
    last = max(listed) if gold.strip("()") in listed else "Z"
    return tuple(listed.get(chr(code), "") for code in range(ord("A"), ord(last) + 1))
