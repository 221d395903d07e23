"""Which column, or JSON key, holds which part of a question."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from clarify_env.errors import QuestionsError

# Each in order of preference, as `_folded` spells them. Letters come before `answer`, which
# SuperGPQA and MedQA fill with the option's text; MMLU-Pro's `answer` outranks its `answer_index`.
_TEXT = ("question", "questiontext", "problem", "prompt", "input", "sent1", "text", "query")
_OPTIONS = ("options", "choices", "answeroptions", "answerchoices")
_ANSWER = (
    *("answerletter", "answeridx", "answerkey", "correctanswer", "correctoption", "answer"),
    *("target", "gold", "correct", "answerindex", "label"),
)
_ID = ("id", "questionid", "uuid", "qid")
_ZERO_BASED = ("answeridx", "answerindex")
_ONE_OPTION = re.compile(r"(?:option|choice|answer|ending)([a-z]|\d{1,2})|([a-z])")


@dataclass(frozen=True, slots=True)
class Columns:
    """The names, as the source spells them, of the columns that matter.

    Attributes:
        text: The question's column, if there is one.
        options: The column that holds all the options.
        option_columns: Otherwise one column per option, in order, under its letter or number.
        answers: Candidates for the answer; the first that is filled counts.
        zero_based: Those of `answers` in which a number counts options from 0.
        id: The identifier's column.
    """

    text: str | None
    options: str | None
    option_columns: dict[str, str]
    answers: tuple[str, ...]
    zero_based: tuple[str, ...]
    id: str | None

    def used(self) -> list[str]:
        """Every column that is read."""
        names = (self.text, self.options, *self.option_columns.values(), *self.answers, self.id)
        return [name for name in names if name is not None]


@lru_cache(maxsize=256)
def find_columns(names: tuple[str, ...]) -> Columns:
    """Recognise columns whatever their letter case, spacing and punctuation."""
    spelled = {_folded(str(name)): name for name in names}

    def present(known: Iterable[str]) -> tuple[str, ...]:
        return tuple(spelled[name] for name in known if name in spelled)

    options = next(iter(present(_OPTIONS)), None)
    option_columns = {} if options else _option_columns(spelled)
    return Columns(
        text=next(iter(present(_TEXT)), None),
        options=options,
        option_columns=option_columns,
        answers=present(_ANSWER),
        zero_based=present((*_ZERO_BASED, "label") if "0" in option_columns else _ZERO_BASED),
        id=next(iter(present(_ID)), None),
    )


@lru_cache(maxsize=256)
def require_columns(names: tuple[str, ...]) -> Columns:
    """`find_columns`, refusing names that lack a question or give one column twice."""
    columns = find_columns(names)
    if columns.text is None:
        raise QuestionsError(f"no 'question' among the fields {list(names)!s:.200}. Rename the right one.")
    folded = [_folded(str(name)) for name in names]
    for name in columns.used():
        if folded.count(_folded(name)) > 1:
            raise QuestionsError(f"{name!r} appears twice. Remove or rename one.")
    return columns


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _option_columns(spelled: dict[str, str]) -> dict[str, str]:
    """The unbroken run A, B, ... or 0, 1, ... or 1, 2, ...; a stray column `x` is no option."""
    labelled = {
        (match[1] or match[2]).upper(): name
        for folded, name in spelled.items()
        if (match := _ONE_OPTION.fullmatch(folded))
    }
    for labels in (map(chr, range(ord("A"), ord("Z") + 1)), map(str, range(100)), map(str, range(1, 100))):
        run = {}
        for label in labels:
            if label not in labelled:
                break
            run[label] = labelled[label]
        if len(run) > 1:
            return run
    return {}
