"""From what an agent wrote to the clarification in it, or the reason that there is none."""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import ascii_uppercase
from typing import NamedTuple

from clarify_env.chat import CONTROL_TOKEN, encodable, without_reasoning

LABEL = re.compile(r"(?:[*_]{1,2}|\b)clarification[*_]{0,2} ?[:\uff1a](?:[*_]{1,2}(?=\s|$))?", re.IGNORECASE)

_GOOD = r"(?:correct|right|best|final|true)"
_NOUN = r"(?:answer|option|choice|letter)"
_IS = r"(?: (?:here|to (?:this|the) question))?(?: (?:is|would be|must be|should be|will be):?| ?[:=])"
_STATING = rf"(?:\banswer{_IS}|\b{_GOOD} (?:{_NOUN}|one){_IS}|\\boxed\{{)"
_COMMANDING = r"\b(?:choose|pick|select|go with|answer with|answer)"
# What follows a choice tells "the answer is A, as" from "the answer is A number".
_ENDS_CLAUSE = (
    r"(?= ?(?:$|[.,;:!)\]}](?!\d)|- |[(\u2013\u2014])"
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
    # A line's end may close a clause, or only wrap one.
    forms = dict.fromkeys((_plain(text), _plain(text.replace("\n", " ; "))))
    # Compiling takes milliseconds. Without the options that the text lacks, questions share a pattern.
    held, wordings = _plain(text).casefold(), (_plain(option).rstrip(".") for option in options)
    pattern = _choice_pattern(tuple(re.escape(own) if own.casefold() in held else "" for own in wordings))
    return any(map(pattern.search, forms))


@lru_cache(maxsize=256)
def _choice_pattern(wordings: tuple[str, ...]) -> re.Pattern[str]:
    letters = ascii_uppercase[: len(wordings) or 10]  # A question may spell its options out in its text.
    capital, any_case = f"(?-i:[{letters}])", f"[{letters}]"
    named = rf"(?:\({any_case}\)|\b(?:option|choice|letter) \(?{capital}\b\)?)"
    spelled = "".join(f"|{own}" for own in wordings if own)
    not_a_list = rf"(?!(?:,| or| and|, or|, and) (?:{named}|{capital}\b(?! [a-z])|{capital} or\b{spelled}))"
    choice = rf"(?:{named}|(?:{capital}{spelled}){_ENDS_CLAUSE}){not_a_list}"
    patterns = [
        rf"(?:{_STATING}|{_COMMANDING}) ?{choice}",
        rf"{_STATING} ?(?![AI]){capital}(?= ){not_a_list}",  # Unlike A and I, these are never words.
        rf"(?:{named}|(?:^|[.,;:] ){capital}) is (?:the )?(?:{_GOOD} )?(?:{_GOOD}|{_NOUN}|one){_ENDS_CLAUSE}",
        rf"\A(?:it(?:'s| is) )?(?:{named}|{capital})[.)]?\Z",
        *(
            rf"\A(?:{_NOUN} )?\(?{letter}[.):] {own}\.?\Z"
            for letter, own in zip(letters, wordings, strict=False)
            if own
        ),
    ]
    return re.compile("|".join(patterns), re.IGNORECASE)


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[*`\"$]", "", text).split())
