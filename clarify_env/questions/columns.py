"""Which column, or JSON key, holds which part of a question."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from string import ascii_uppercase

from clarify_env.errors import QuestionsError
from clarify_env.questions.answers import ALL_WAYS, Way

# Each in order of preference, as `folded` spells them. Letters come before `answer`, which
# SuperGPQA and MedQA fill with the option's text; MMLU-Pro's `answer` outranks its `answer_index`.
TEXT_NAMES = (
    *("question", "questiontext", "problem", "prompt", "input", "sent1", "text", "query"),
    *("questions", "q"),
)
_OPTIONS = ("options", "choices", "answeroptions", "answerchoices")
_ANSWER = (
    *("answerletter", "answeridx", "answerkey", "correctanswer", "correctoption", "correctchoice", "answer"),
    *("finalanswer", "expectedanswer", "goldanswer", "groundtruth", "target", "gold", "correct"),
    *("answerindex", "answernumber", "answertext", "cop", "answers"),
)
_ID = ("id", "questionid", "uuid", "qid")
_CONTEXT = ("context", "passage", "instruction")
_NAMED_WAYS: dict[str, frozenset[Way]] = {
    "answerletter": frozenset({"label"}),
    "answeridx": frozenset({"label", "from 0"}),
    "answerindex": frozenset({"label", "from 0"}),
    "answernumber": frozenset({"label", "from 1"}),
    "answertext": frozenset({"text"}),
}
_ONE_OPTION = re.compile(r"(?:option|choice|answer|ending|opt)([a-z]|\d{1,2})|op([a-e])|([a-z])")
_DISTRACTOR = re.compile(r"(?:incorrectanswer|wronganswer|distractor)\d")


@dataclass(frozen=True, slots=True)
class Columns:
    """The names, as the source spells them, of the columns that matter.

    Attributes:
        text: The question's column, if there is one.
        options: The column that holds all the options.
        option_columns: Otherwise one column per option, in order, under its letter or number.
        distractors: Or else the wrong options, which the answer joins.
        answers: Candidates for the answer, with the ways to read each. The first that is filled counts.
        id: The identifier's column.
        fixed_split: The column that puts a question on one side.
        context: Columns that the question may make no sense without.
        names: Every column, read or not.
    """

    text: str | None
    options: str | None
    option_columns: dict[str, str]
    distractors: tuple[str, ...]
    answers: dict[str, frozenset[Way]]
    id: str | None
    fixed_split: str | None
    context: tuple[str, ...]
    names: tuple[str, ...]

    def used(self) -> list[str]:
        """Every column that is read."""
        options = (self.options, *self.option_columns.values(), *self.distractors)
        names = (self.text, *options, *self.answers, self.id, self.fixed_split, *self.context)
        return [name for name in names if name is not None]

    def ignored(self) -> list[str]:
        """Every other column."""
        used = self.used()
        return [name for name in self.names if name not in used]


@lru_cache(maxsize=256)
def find_columns(names: tuple[str, ...]) -> Columns:
    """Recognise columns whatever their letter case, spacing and punctuation."""
    spelled = {folded(name): name for name in names}

    def present(known: Iterable[str]) -> tuple[str, ...]:
        return tuple(spelled[name] for name in known if name in spelled)

    options = next(iter(present(_OPTIONS)), None)
    option_columns = {} if options else _unbroken_run(_labelled(names))
    # Beside an answer's column, `label` is more likely a topic, which must not fill in for a blank answer.
    answers = present(_ANSWER) or present(["label"]) or (() if options or option_columns else present(["a"]))
    # Beside `ending0`, as in the Hub's MedQA, `label` holds the option's own number and never its text.
    named = _NAMED_WAYS | ({"label": _NAMED_WAYS["answerletter"]} if "0" in option_columns else {})
    return Columns(
        text=next(iter(present(TEXT_NAMES)), None),
        options=options,
        option_columns=option_columns,
        distractors=() if options or option_columns else present(filter(_DISTRACTOR.fullmatch, spelled)),
        answers={name: named.get(folded(name), ALL_WAYS) for name in answers},
        id=next(iter(present(_ID)), None),
        fixed_split=spelled.get("fixedsplit"),
        context=present(_CONTEXT),
        names=names,
    )


@lru_cache(maxsize=256)
def require_columns(names: tuple[str, ...]) -> Columns:
    """`find_columns`, refusing names that lack a question, give one column twice or skip an option."""
    columns = find_columns(names)
    if columns.text is None:
        raise QuestionsError(f"no 'question' among the fields {list(names)!s:.200}. Rename the right one.")
    spellings = list(map(folded, names))
    for name in columns.used():
        if spellings.count(folded(name)) > 1:
            raise QuestionsError(f"{name!r} appears twice. Remove or rename one.")
    # A lone column `n` or `x` is no option, but `D` after `A` and `B` is.
    likely = [name for label, name in _labelled(names).items() if label <= "F" or len(folded(name)) > 1]
    if len(likely) > 1 and not columns.options and (stray := [n for n in likely if n not in columns.used()]):
        raise QuestionsError(f"{stray[0]!r} looks like an option, but one before it is missing. Rename them.")
    return columns


def folded(name: object) -> str:
    """A column's name without case, punctuation or a remark in brackets.

    >>> folded("Correct Answer (A-D)"), folded("Option (A)")
    ('correctanswer', 'optiona')
    """
    return re.sub(r"\([^()]{3,}\)|[\W_]", "", str(name).casefold())


def _labelled(names: Iterable[str]) -> dict[str, str]:
    matches = ((_ONE_OPTION.fullmatch(folded(name)), name) for name in names)
    return {match[match.lastindex or 0].upper(): name for match, name in matches if match}


def _unbroken_run(labelled: dict[str, str]) -> dict[str, str]:
    """The columns A, B, ... or 0, 1, ... or 1, 2, ..."""
    for labels in (ascii_uppercase, map(str, range(100)), map(str, range(1, 100))):
        if len(run := list(takewhile(labelled.__contains__, labels))) > 1:
            return {label: labelled[label] for label in run}
    return {}
