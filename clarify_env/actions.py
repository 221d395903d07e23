"""From what an agent wrote to the clarification in it, or the reason that there is none."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from clarify_env.chat import CONTROL_TOKEN, encodable, without_reasoning

LABEL = re.compile(r"(?:[*_]{1,2}|\b)clarification[*_]{0,2} ?[:\uff1a](?:[*_]{1,2}(?=\s|$))?", re.IGNORECASE)

_GOOD = r"(?:correct|right|best|final|true)"
_NOUN = r"(?:answer|option|choice|letter)"
_IS = r"(?: (?:here|to (?:this|the) question))?(?: (?:is|would be|must be|should be|will be):?| ?[:=])"
_CHOOSING = (
    rf"(?:\banswer{_IS}|\b{_GOOD} (?:{_NOUN}|one){_IS}|\b(?:choose|pick|select|go with|answer with|answer)"
    r"|\\boxed\{)"
)
# What follows a choice tells "the answer is A, as" from "the answer is A number" and "answer A, B or C".
_ENDS_CLAUSE = (
    r"(?= ?(?:$|[.,;:!)\]}](?!\d| (?-i:[B-H])\b)|- )"
    r"| (?:because|since|as|given|here|based|due|which|so|and|in this)\b)"
)


class Action(NamedTuple):
    """A clarification, and what keeps it from being scored, if anything does."""

    clarification: str
    problem: str | None = None


def read_action(
    text: str, options: Sequence[str] = (), *, max_chars: int = 600, require_label: bool = False
) -> Action:
    """Take the text after the last `Clarification:` label, or all of it where there is no label.

    >>> read_action("PF is vague. Clarification: PF means page fault.")
    Action(clarification='PF means page fault.', problem=None)
    >>> read_action("The answer is (B).").problem
    'it chooses an option'
    """
    *before, last = LABEL.split(without_reasoning(encodable(text)))
    clarification = CONTROL_TOKEN.sub(" ", last).strip()
    if require_label and not before:
        return Action(clarification, 'it lacks the label "Clarification:"')
    if len(clarification) > max_chars:
        return Action(clarification[:max_chars], f"it is longer than {max_chars} characters")
    if not any(character.isalnum() for character in clarification):
        return Action(clarification, "it is empty")
    if chooses_option(clarification, options):
        return Action(clarification, "it chooses an option")
    return Action(clarification)


def chooses_option(text: str, options: Sequence[str]) -> bool:
    """Whether the text explicitly picks an option, right or wrong: the gold answer plays no part.

    >>> chooses_option("Answer in SI units.", ["1 m", "1 ft"]), chooses_option("Pick 1 m.", ["1 m", "1 ft"])
    (False, True)
    """
    letters = ascii_uppercase[: len(options) or 10]  # A question may spell its options out in its text.
    wordings = [re.escape(_plain(option).rstrip(".")) for option in options]
    capital, any_case = f"(?-i:[{letters}])", f"[{letters}]"
    named = rf"(?:\({any_case}\)|\b(?:option|choice|letter) \(?{capital}\b\)?)"
    choices = [named, rf"{capital}{_ENDS_CLAUSE}", *(f"{own}{_ENDS_CLAUSE}" for own in wordings if own)]
    patterns = [
        rf"{_CHOOSING} ?(?:{'|'.join(choices)})",
        rf"(?:{named}|(?:^|[.,;:] ){capital}) is (?:the )?(?:{_GOOD} )?(?:{_GOOD}|{_NOUN}|one){_ENDS_CLAUSE}",
        rf"^(?:it(?:'s| is) )?(?:{named}|{capital})[.)]?$",
        *(rf"^\(?{letter}[.):] {own}\.?$" for letter, own in zip(letters, wordings, strict=False)),
    ]
    return re.search("|".join(patterns), _plain(text), re.IGNORECASE) is not None


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[*`\"$]", "", text).split())
