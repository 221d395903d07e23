"""The option that a reply chooses."""

import re
from functools import cache

from clarify_env.grading.choices import Choices, is_negated
from clarify_env.grading.markup import filled_lines, plain, sentences
from clarify_env.grading.statements import statements_from_last

_DECLINED = re.compile(
    r"\W*+(?:none\b|not (?:among|listed|in|one of|provided|given|available)\b|cannot be determined)",
    re.IGNORECASE,
)
_SECOND_THOUGHTS = re.compile(
    r"\b(?:wait[,.!]|let(?: me|'s| us) (?:re-?(?:check|consider|calculate|evaluate|examine)|double-check))",
    re.IGNORECASE,
)
_OPTION_LINE = re.compile(r"(?:[-*] )?(?:Option )?\(?([A-Z])[.):] ")
_DECLARED_RIGHT = re.compile(
    r"(?:(?<![\w)])\(?([A-Z])\)?) is (?:the )?(?:correct|right|best|answer)\b(?! about| in| that)"
)
_CHOSEN = re.compile(r"\b(?:is|be|choose|select|pick|with|to|as):? (?:an? |the |option )?([A-Z])(?:$|[.)] )")
_OPEN_QUESTION = re.compile(r"\b(?:whether|(?:check|see|verify) if|let me|let's)\b", re.IGNORECASE)
_COPULA = re.compile(r" (?:is|are|be):? ")
_CONCLUDING = re.compile(r"(?:therefore|thus|so|hence|in conclusion)\b", re.IGNORECASE)


def chosen_letter(text: str, choices: Choices) -> str | None:
    """The letter of the last readable statement or, lacking one, of a clear opening or ending."""
    conditional = None
    stated = cache(choices.stated)  # a model in a loop repeats one statement thousands of times
    for statement in statements_from_last(text):
        letters = stated(statement.value)
        if len(letters) == 1 and statement.conditional:
            conditional = conditional or min(letters)
        elif len(letters) == 1:
            reopened = _is_unfinished(text) and _SECOND_THOUGHTS.search(text, statement.end)
            return None if reopened else min(letters)
        elif letters or _DECLINED.match(statement.value):
            return conditional
    lines = filled_lines(text)
    if conditional or not lines:
        return conditional
    return _closing(lines, choices) or _opening(lines, choices) or _declared_right(text, choices)


def _is_unfinished(text: str) -> bool:
    return not text.rstrip().endswith((".", "!", '."', ".)", ".$"))


def _as_choice(line: str, others: list[str], choices: Choices) -> str | None:
    """The letter of a line such as "B" or "B. Paris", unless it is one entry of a list of options."""
    line = plain(line)
    if letter := choices.alone(line):
        return letter if letter in line or not others else None
    labelled = _OPTION_LINE.match(line)
    if not labelled or not choices.alone(labelled[1]):
        return None
    listed = (match[1] for other in others if (match := _OPTION_LINE.match(other)))
    if any(letter != labelled[1] for letter in listed):
        return None
    return labelled[1] if choices.by_text(line[labelled.end() :]) or not is_negated(line) else None


def _opening(lines: list[str], choices: Choices) -> str | None:
    if len(lines) == 1 and (letter := choices.by_text(plain(lines[0]))):
        return letter
    return _as_choice(lines[0], lines[1:], choices)


def _closing(lines: list[str], choices: Choices) -> str | None:
    last = lines[-1]
    if len(lines) > 1 and lines[-2].endswith(":"):
        if letter := choices.by_text(plain(last)) or _as_choice(last, lines[-2:-1], choices):
            return letter
    # A bare "A" or "I" may be the first word of a sentence that was cut off.
    elif last not in ("A", "I") and _is_whole(last, choices):
        return _as_choice(last, lines[:-1], choices)
    return None if _OPTION_LINE.match(last) else _concluded(last, choices, len(lines) == 1)


def _is_whole(line: str, choices: Choices) -> bool:
    line = plain(line)
    return bool(choices.alone(line) or choices.by_text(_OPTION_LINE.sub("", line, count=1)))


def _concluded(line: str, choices: Choices, only_line: bool) -> str | None:
    """The one option that the last sentence names, by its letter or as "... is <its text>"."""
    parts = sentences(line)
    # "... is B. Paris." splits after the letter.
    joined = len(parts) > 1 and _CHOSEN.search(plain(parts[-2]))
    sentence = plain(" ".join(parts[-2:]) if joined else parts[-1])
    if (_is_unfinished(line) and not line.endswith(")")) or _OPEN_QUESTION.search(sentence):
        return None
    letters = choices.marked(sentence) | {
        letter for letter in _CHOSEN.findall(sentence) if choices.alone(letter)
    }
    # A "not" within the option's own text, after its letter, does not rule it out.
    if len(letters) == 1 and not is_negated(re.split(r"\([A-Z]\) (?!is|does|can)", sentence)[0]):
        return letters.pop()
    if not letters and (_CONCLUDING.match(sentence) or (only_line and len(parts) == 1)):
        return choices.by_text(_COPULA.split(sentence)[-1])
    return None


def _declared_right(text: str, choices: Choices) -> str | None:
    letters = set(_DECLARED_RIGHT.findall(text))
    return choices.alone(letters.pop()) if len(letters) == 1 and not _is_unfinished(text) else None
