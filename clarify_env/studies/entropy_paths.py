"""Sections 2.2 to 2.4 and 5.2: entropy trajectories and their peaks, under masking and given answers."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

from clarify_env.agent import Agent
from clarify_env.errors import QuestionsError
from clarify_env.leaked import leaked_answer
from clarify_env.reports import Column, Report, Row, Table
from clarify_env.settings import Settings
from clarify_env.studies.ambiguity_levels import ACCURACY, TOKENS
from clarify_env.studies.clarified import clarify_all
from clarify_env.studies.comparison import Comparison, Prompt, compare
from clarify_env.studies.curves import Trajectory
from clarify_env.studies.drawing import spans
from clarify_env.studies.masked_sets import TermSource, begin_masked, level_name
from clarify_env.studies.study import Study
from clarify_env.view.curves import Alignment

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Curves = Mapping[Alignment, Mapping[str, Trajectory]]

_POSITION = Column("early_position", "Early peak (token)", ",.1f")
_EARLY = Column("early_height", "Early peak (nats)", ".3f")
_LATE = Column("late_height", "Late peak (nats)", ".3f")
# Viridis, from dark to light: levels have an order.
_LEVEL_COLOURS = ("#440154", "#3e4989", "#26828e", "#35b779", "#d4b106")
_CONDITION_COLOURS = ("C0", "C1", "C2")


async def trajectories(study: Study, terms: TermSource) -> Report:
    """Figures 3, 4 and 7 to 9: entropy along the response at each level of masking."""
    masked = await begin_masked(study, "trajectories", terms)
    levels = await masked.compare(study)
    tables, curves = _analyse(levels, study.env.settings)
    return Report(
        [*tables, *masked.tables()],
        [*_findings(levels, level_name(100)), *levels.caveats(), *masked.caveats()],
        levels.facts() | {"without_terms": masked.without_terms},
        {"trajectories": partial(_draw, curves, _LEVEL_COLOURS)},
    )


async def conditioning(study: Study, agent: Agent, identity: Any) -> Report:
    """Figure 6: entropy for the original question, with an agent's clarification, and with the answer.

    `identity` is what the folder records of the agent, such as its name. Another one cannot resume it.
    """
    questions = [question for question in study.questions if question.answer is not None]
    if not questions:
        raise QuestionsError("These questions have no answers to give the responder. Add an 'answer' column.")
    await study.begin("conditioning", agent=identity)
    clarified = await clarify_all(study, agent, questions)
    given = [Prompt(question, leaked_answer(question, with_option=True)) for question in questions]
    prompts = await compare(study, clarified.conditions() | {"answer given": given})
    tables, curves = _analyse(prompts, study.env.settings)
    findings = [*_findings(prompts, "clarified"), *_findings(prompts, "answer given"), *prompts.caveats()]
    if unanswered := len(study.questions) - len(questions):
        findings.append(f"Left out with no gold answer: {unanswered:,}.")
    return Report(
        [prompts.means_table("responses", "Responses", ACCURACY, TOKENS), *tables, clarified.table()],
        [*findings, *clarified.caveats()],
        prompts.facts() | {"unclarified": clarified.unusable},
        {"conditioning": partial(_draw, curves, _CONDITION_COLOURS)},
    )


def _analyse(comparison: Comparison, settings: Settings) -> tuple[list[Table], Curves]:
    curves = {
        axis: {
            condition: Trajectory.of([each.curves[axis] for each in measures], axis)
            for condition, measures in comparison.measures.items()
        }
        for axis in Alignment
    }
    points: list[Row] = [
        {"alignment": axis, "condition": condition, "x": round(x, 3), "questions": count, "entropy": entropy}
        for axis in Alignment
        for condition, curve in curves[axis].items()
        for x, count, entropy in zip(curve.x.tolist(), curve.questions.tolist(), curve.points(), strict=True)
    ]
    tables = [
        comparison.means_table("peaks", "Each rollout's peaks, as in the reward", _POSITION, _EARLY, _LATE),
        comparison.changes_table("peak_changes", _POSITION, _EARLY, _LATE),
        _curve_peaks(comparison, curves, settings),
        Table("curves", "Curves", points),
    ]
    return tables, curves


def _curve_peaks(comparison: Comparison, curves: Curves, settings: Settings) -> Table:
    """Sections 2.3 and 2.4 read their differences from the mean curves, where peaks are much lower."""
    first, *others = comparison.measures
    length = fmean(comparison.values(first, "tokens"))
    start, end = curves[Alignment.START], curves[Alignment.END]
    rows: list[Row] = [
        {
            "condition": condition,
            "early_height": start[condition].peak_above(start[first], settings.early_ratio * length),
            "late_height": end[condition].peak_above(end[first], settings.late_ratio * length),
        }
        for condition in others
    ]
    columns = [Column("condition", "Prompt"), _EARLY._replace(spec="+.3f"), _LATE._replace(spec="+.3f")]
    return Table("curve_peak_changes", f"Mean curves' peaks, less those of {first}", rows, columns)


def _findings(comparison: Comparison, condition: str) -> list[str]:
    return [
        *comparison.finding(condition, _POSITION, "the early peak's position", "later", "sooner"),
        *comparison.finding(condition, _EARLY, "the early peak's height", "higher", "lower"),
        *comparison.finding(condition, _LATE, "the late peak's height", "higher", "lower"),
    ]


def _draw(curves: Curves, colours: Sequence[str], figure: "Figure") -> None:
    figure.set_size_inches(7, 2.7)
    panels = figure.subplots(1, len(Alignment), sharey=True)
    for axes, axis in zip(panels, Alignment, strict=True):
        for (condition, curve), colour in zip(curves[axis].items(), colours, strict=True):
            mean, low, high = spans(curve.points())
            axes.fill_between(curve.x, low, high, color=colour, alpha=0.13, linewidth=0)
            axes.plot(curve.x, mean, color=colour, linewidth=1.1, label=condition)
        axes.set_xlabel(axis.caption.capitalize())
        if not any(len(curve.x) for curve in curves[axis].values()):
            axes.text(0.5, 0.5, "Every rollout was cut", ha="center", transform=axes.transAxes)
            axes.set_xticks([])
    panels[0].set(ylabel="Entropy (nats)", xlim=(0, 1))
    lines, names = panels[0].get_legend_handles_labels()
    figure.legend(
        lines, names, loc="outside upper center", ncols=len(names), columnspacing=1.2, handlelength=1.4
    )
