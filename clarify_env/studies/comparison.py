"""The same questions under several conditions, each paired with the first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from clarify_env.errors import UnscorableQuestionError
from clarify_env.questions import Question
from clarify_env.reports import Column, Estimate, Row, Table
from clarify_env.reports.intervals import FEWEST_QUESTIONS, bootstrap, paired_shares, proportion
from clarify_env.scorer import Sample
from clarify_env.studies.measures import Measures, measure
from clarify_env.studies.study import Study

CUT = Column("cut", "Cut", ".0%")
_CONDITION = Column("condition", "Prompt")
_VOTES = ("accuracy", "self_consistency")  # Counts of answers, on which all questions seen may well agree.


class Prompt(NamedTuple):
    """What the responder is asked under one condition."""

    question: Question
    clarification: str | None = None


@dataclass(frozen=True)
class Comparison:
    """The measures of the questions that could be scored under every condition.

    Attributes:
        questions: Those questions, as the first condition has them.
        measures: For each condition, one for each question.
        failures: For each other question's id, why it is left out.
    """

    questions: Sequence[Question]
    measures: Mapping[str, Sequence[Measures]]
    failures: Mapping[str, str]

    @property
    def reference(self) -> str:
        """The condition that the others are set against."""
        return next(iter(self.measures))

    def values(self, condition: str, key: str) -> list[float]:
        """One value for each question that has it."""
        return [each.means[key] for each in self.measures[condition] if key in each.means]

    def mean(self, condition: str, column: Column) -> Estimate | None:
        """A mean over questions."""
        values = self.values(condition, column.key)
        if column.key in _VOTES and set(values) in ({0}, {1}):  # No resample would ever differ.
            return proportion(sum(values), len(values))
        return bootstrap(values)

    def change(self, condition: str, key: str) -> Estimate | None:
        """The mean paired difference from the reference."""
        pair = self.values(condition, key), self.values(self.reference, key)
        return _share_change(*pair) if key in _VOTES else bootstrap(*pair, of=lambda a, b: a - b)

    def means_table(self, name: str, title: str, *columns: Column, plain: Sequence[Column] = ()) -> Table:
        """Each condition's means. The `plain` columns, and the share of cut rollouts, have no interval."""
        rows: list[Row] = [
            {"condition": condition}
            | {column.key: self.mean(condition, column) for column in columns}
            | {column.key: fmean(self.values(condition, column.key)) for column in (*plain, CUT)}
            for condition in self.measures
        ]
        return Table(name, title, rows, [_CONDITION, *columns, *plain, CUT])

    def changes_table(self, name: str, *columns: Column) -> Table:
        """Each later condition's differences from the reference."""
        rows: list[Row] = [
            {"condition": condition} | {column.key: self.change(condition, column.key) for column in columns}
            for condition in list(self.measures)[1:]
        ]
        signed = [column._replace(spec=f"+{column.spec}") for column in columns]
        return Table(name, f"Paired differences from {self.reference}", rows, [_CONDITION, *signed])

    def finding(self, condition: str, column: Column, subject: str, up: str, down: str) -> list[str]:
        """A sentence on one difference, which names a direction only if its interval does."""
        if (change := self.change(condition, column.key)) is None:
            return []
        verb = {1: f"is {up}", -1: f"is {down}", 0: "shows no clear change"}[change.side_of(0)]
        return [f"{condition.capitalize()}: {subject} {verb}, {change:+{column.spec}}."]

    def caveats(self) -> list[str]:
        """What the tables rest on, and what they leave out."""
        notes = [f"Questions: {len(self.questions):,}. Brackets hold 95% intervals over questions."]
        if len(self.questions) < FEWEST_QUESTIONS:
            notes.append(f"With fewer than {FEWEST_QUESTIONS} questions, no effect can be told from noise.")
        if cut := self.facts()["cut_share"]:
            notes.append(
                f"The token cap cut {cut:.1%} of the rollouts. They count as they are: with no answer, too "
                "few tokens and no true late peak. A higher max_tokens cuts fewer."
            )
        if self.failures:
            notes.append(f"Left out as unscorable: {len(self.failures):,}. {_first_failure(self.failures)}")
        return notes

    def facts(self) -> dict[str, Any]:
        """The counts that go with every report."""
        cut = fmean(share for condition in self.measures for share in self.values(condition, "cut"))
        return {"questions": len(self.questions), "failed": len(self.failures), "cut_share": cut}


async def rollouts_of(study: Study, original: Question, prompt: Prompt) -> Sample:
    """A prompt's cached rollouts, under the cap that all versions of its question share."""
    scorer = study.env.scorer
    return await scorer.cached_sample(*prompt, scorer.settings.rollouts, await scorer.token_cap(original))


async def compare(study: Study, conditions: Mapping[str, Sequence[Prompt]]) -> Comparison:
    """Measure each question's prompt under each condition."""
    env, originals = study.env, [prompt.question for prompt in next(iter(conditions.values()))]

    async def work(item: tuple[Question, Prompt]) -> Measures:
        return measure(item[1].question, await rollouts_of(study, *item), env.settings)

    items = [
        ((original.id, condition), (original, prompts[index]))
        for index, original in enumerate(originals)
        for condition, prompts in conditions.items()
    ]
    at_once = env.responder.requests_to_fill(env.settings.rollouts)
    outcomes = await study.each("Prompts", items, Measures, work, at_once)
    keyed = [(key, outcome) for (key, _), outcome in zip(items, outcomes, strict=True)]
    failures = {name: outcome.error for (name, _), outcome in keyed if outcome.error is not None}
    if len(failures) == len(originals):
        raise UnscorableQuestionError(f"No question could be scored. {_first_failure(failures)}")
    measures: dict[str, list[Measures]] = {condition: [] for condition in conditions}
    for (name, condition), outcome in keyed:
        if name not in failures and outcome.value:
            measures[condition].append(outcome.value)
    return Comparison([each for each in originals if each.id not in failures], measures, failures)


def _share_change(ours: Sequence[float], theirs: Sequence[float]) -> Estimate | None:
    """`paired_shares` for shares of several rollouts, whose added win and loss are of the usual size.

    A whole question won and lost would drown the small differences between such shares. The two also
    pull a large difference towards zero, so the interval reaches at least as far as the plain one.
    """
    gaps = np.subtract(ours, theirs)
    unit = fmean(abs(gaps[gaps != 0])) if gaps.any() else 1
    plain, guarded = bootstrap(gaps), paired_shares(gaps / unit, np.zeros_like(gaps))
    if not plain or not guarded or None in (plain.low, guarded.low):
        return plain
    bounds = np.array([plain.low, plain.high, guarded.low, guarded.high]) * [1, 1, unit, unit]
    return Estimate(plain.value, float(bounds.min()), float(bounds.max()))


def _first_failure(failures: Mapping[str, str]) -> str:
    return "Question {}: {}".format(*next(iter(failures.items())))
