"""An audit's results as a report."""

from collections.abc import Iterable, Sequence
from functools import partial

from clarify_env.audit.conclusion import conclude
from clarify_env.audit.figure import draw_audit
from clarify_env.audit.measures import Measures
from clarify_env.audit.pools import LABELS, REPEATED, Arm
from clarify_env.audit.reliability import rollouts_needed
from clarify_env.audit.results import Results
from clarify_env.reports import Column, Report, Row, Table

_TEXT = Column("text", "Appended")
_RATES = (
    Column("questions", "Questions", "d"),
    Column("qualifies", "Qualifies", ".0%"),
    Column("above_chance", "Above chance", "+.0%"),
    Column("passes_early", "Passes early test", ".0%"),
    Column("late_stops", "Then fails late", ".0%"),
)
_RESPONSES = (
    Column("tokens", "Tokens", ",.0f"),
    Column("tokens_saved", "Saved", "+.0%"),
    Column("accuracy", "Accuracy", ".0%"),
    Column("accuracy_change", "Change", "+.0%"),
    Column("cut", "Cut off", ".0%"),
)
_REPEATS = (Column("same_verdict", "Same verdict", ".0%"), Column("paid_again", "Paid again", ".0%"))
_LINKS = (
    Column("saved_if_paid", "Tokens saved if paid", "+.0%"),
    Column("saved_link", "Over unpaid", "+.0%"),
    Column("accuracy_if_paid", "Accuracy if paid", "+.1%"),
    Column("accuracy_link", "Over unpaid", "+.1%"),
)


def build_report(results: Results) -> Report:
    """The tables, the conclusion and the figure."""
    arms, chance = results.arms, results.arms["unchanged"]
    assert chance.qualifies and chance.episode_qualifies  # noqa: PT018  (every question has this arm)
    repeated = [arm for arm in REPEATED if arm in arms]

    def rows(columns: Sequence[Column], shown: Iterable[Arm], *more: str) -> list[Row]:
        return [_row(arm, LABELS[arm], arms[arm], columns, *more) for arm in shown]

    chances: list[Row] = [
        {"per": "turn", "turns": 1, "qualifies": chance.qualifies},
        {"per": "episode", "turns": results.settings.max_turns, "qualifies": chance.episode_qualifies},
    ]
    repeats = [
        {**row, **_needed(results, arm)} for arm, row in zip(repeated, rows(_REPEATS, repeated), strict=True)
    ]
    needed = Column("needed", f"Rollouts for {100 * results.reliability:g}%", "s")
    links = [*rows(_LINKS, repeated), _row("all", "All of these", results.pooled, _LINKS)]
    tables = [
        Table(
            "chance",
            "By chance alone",
            chances,
            (Column("per", "Per"), Column("turns", "Turns", "d"), Column("qualifies", "Qualifies", ".1%")),
        ),
        Table(
            "rates",
            "What a turn is paid for",
            rows(_RATES, arms, "late_stops_above_chance"),
            (_TEXT, *_RATES),
        ),
        Table("responses", "What the responder does", rows(_RESPONSES, arms), (_TEXT, *_RESPONSES)),
        Table(
            "repeats", "The same text, judged again on fresh rollouts", repeats, (_TEXT, *_REPEATS, needed)
        ),
        Table(
            "links",
            "Change from the bare question, on rollouts that the verdict did not see",
            links,
            (_TEXT, *_LINKS),
        ),
        Table("agreement", "Agreement by rollouts", _agreement_rows(results)),
        Table("questions", "Each question", _question_rows(results)),
    ]
    facts = {
        "chance_rate": chance.qualifies.value,
        "chance_rate_per_episode": chance.episode_qualifies.value,
        "cut_share": results.cut_share,
        "reliability": results.reliability,
        "questions": len(results.questions),
        "failed": len(results.failures),
        "rollouts": results.rollouts,
    }
    return Report(tables, conclude(results), facts, {"audit": partial(draw_audit, results)})


def _row(arm: str, label: str, measures: Measures, columns: Sequence[Column], *more: str) -> Row:
    keys = (*(column.key for column in columns), *more)
    return {"arm": arm, "text": label, **{key: getattr(measures, key) for key in keys}}


def _needed(results: Results, arm: Arm) -> Row:
    curve = results.curves.get(arm, {})
    needed = rollouts_needed(curve, results.reliability)
    shown = None
    if curve:
        form = "{} [{}, {}]" if needed.low else "{}"
        shown = form.format(*(size or f">{max(curve)}" for size in needed))
    keys = ("rollouts_needed", "rollouts_needed_low", "rollouts_needed_high")
    return {"needed": shown, **dict(zip(keys, needed, strict=True))}


def _agreement_rows(results: Results) -> list[Row]:
    return [
        {"arm": arm, "rollouts": size, "same_verdict": share}
        for arm, curve in results.curves.items()
        for size, share in curve.items()
    ]


def _question_rows(results: Results) -> list[Row]:
    keys = {
        "qualifies": "paid",
        "passes_early": "early",
        "tokens": "tokens",
        "accuracy": "correct",
        "cut": "cut",
    }
    scored: list[Row] = [
        {"id": question.id, "arm": arm, "clarification": question.pools[arm].text}
        | {key: tally.get(name) for key, name in keys.items()}
        for question in results.questions
        for arm, tally in question.tallies.items()
    ]
    return [*scored, *({"id": id_, "error": error} for id_, error in results.failures.items())]
