"""Appendix E, Table 5: how much of the answer an agent's clarifications give away."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from clarify_env.agent import Agent
from clarify_env.errors import SettingsError
from clarify_env.leaked import gold_answer
from clarify_env.questions import Question
from clarify_env.reports import Column, Report, Row, Table
from clarify_env.reports.intervals import proportion
from clarify_env.responders import Responder
from clarify_env.seeds import digest
from clarify_env.studies.agreement import agreement, majority
from clarify_env.studies.clarified import clarify_all
from clarify_env.studies.companions import CachedModel
from clarify_env.studies.drawing import grouped_bars
from clarify_env.studies.judge import INSTRUCTION, LEAKAGE, judge_reply, read_verdict
from clarify_env.studies.sheets import Votes, hand_out, own_sheets, read_votes
from clarify_env.studies.study import Study
from clarify_env.templates import lettered

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHARES = [
    Column("rater", "Rater"),
    Column("rated", "Rated", ","),
    *(Column(level, level.capitalize(), ".0%") for level in LEAKAGE),
    Column("undecided", "Unreadable or tied", ","),
]
_AGREEMENT = [
    Column("between", "Between"),
    Column("items", "Items", ","),
    Column("agreement", "Agreement", ".0%"),
    Column("kappa", "Fleiss's kappa", ".2f"),
]


async def leakage(
    study: Study, agent: Agent, identity: Any, judge: Responder, labels: Sequence[str | os.PathLike[str]] = ()
) -> Report:
    """Have a model, and people if they fill in the sheet, rate each clarification.

    Args:
        study: Its responder is only named to the agent, and never sampled.
        agent: Who writes the clarifications.
        identity: What the folder records of the agent, such as its name.
        judge: The model that rates them.
        labels: Filled-in copies of the sheet. With none, the folder's own sheets are read.
    """
    given = read_votes(labels)
    await study.begin("leakage", agent=identity)
    clarified = await clarify_all(study, agent, study.questions)
    # The prefix keeps a spreadsheet from taking an item for a number.
    items = {f"item-{digest(q.id, c.text)[:12]}": (q, c.text) for q, c in clarified.pairs if c.text}
    sheet = [_sheet_row(item, *pair) for item, pair in items.items()]
    hand_out(sheet, study.folder)
    votes = given if labels else read_votes(own_sheets(study.folder))
    if labels and not any(votes.get(item) for item in items):
        raise SettingsError(f"These files label none of the items on the sheets in {study.folder}.")

    replies = await _judged(study, judge, items)
    judged = [read_verdict(reply) for reply in replies]
    cast = [votes.get(item, ()) for item in items]
    people = [majority(each) for each in cast if each]
    shares = [_shares("judge", judged), *([_shares("people", people)] if people else [])]
    tables = [Table("leakage", "Leakage", shares, _SHARES)]
    if people:
        pairs = [[one, other] for one, v in zip(judged, cast, strict=True) if one and (other := majority(v))]
        rows: list[Row] = [
            {"between": "people", **agreement(cast)},
            {"between": "judge and majority", **agreement(pairs)},
        ]
        tables.append(Table("agreement", "Agreement", rows, _AGREEMENT))
    verdicts: list[Row] = [
        {**row, "judge": level, "reply": reply, "votes": " ".join(own), "majority": majority(own)}
        for row, level, reply, own in zip(sheet, judged, replies, cast, strict=True)
    ]
    return Report(
        [*tables, Table("verdicts", "Verdicts", verdicts), clarified.table()],
        [*_findings(study, shares, votes, set(items)), *clarified.caveats()],
        {"clarifications": len(items), "unreadable": judged.count(None), "unclarified": clarified.unusable},
        {"leakage": partial(_draw, shares)},
    )


def _sheet_row(item: str, question: Question, clarification: str) -> Row:
    shown = {"question": lettered(question), "answer": gold_answer(question)}
    return {"item": item, **shown, "clarification": clarification}


async def _judged(study: Study, judge: Responder, items: dict[str, tuple[Question, str]]) -> list[str]:
    model = CachedModel(judge, study.env.scorer.cache)
    # In the key and not the config, so that another judge can be set against the same people's labels.
    who = digest(asdict(await model.describe()), INSTRUCTION)[:12]
    keyed = [((who, item), pair) for item, pair in items.items()]
    at_once = model.requests_to_fill(1)
    outcomes = await study.each("Verdicts", keyed, str, lambda pair: judge_reply(model, *pair), at_once)
    return [
        outcome.value or (f"(No reply: {outcome.error})" if outcome.error else "") for outcome in outcomes
    ]


def _shares(rater: str, levels: Sequence[str | None]) -> Row:
    rated = len(levels) - levels.count(None)
    shares = {level: proportion(levels.count(level), rated) for level in LEAKAGE}
    leaking = proportion(rated - levels.count("none"), rated)
    return {"rater": rater, "rated": rated, **shares, "leaking": leaking, "undecided": levels.count(None)}


def _findings(study: Study, shares: Sequence[Row], votes: Votes, items: set[str]) -> list[str]:
    findings = [
        f"By the {row['rater']}, {row['leaking']:.0%} of {row['rated']:,} leak in part or in full."
        for row in shares
        if row["rated"]
    ]
    judge = shares[0]
    if any(getattr(judge[level], "value", 0) == 1 for level in LEAKAGE):
        findings.append(
            "The judge gave one level throughout. Before trusting it, see that it can tell the placebo "
            "from a leak, or set it against people's labels."
        )
    if unreadable := judge["undecided"]:
        findings.append(
            f"The judge gave no readable verdict on {unreadable:,} of {len(items):,}. They are in no share; "
            "verdicts.csv has the replies."
        )
    if strangers := sum(bool(own) and item not in items for item, own in votes.items()):
        findings.append(f"Labelled items that are not among these questions, and not counted: {strangers:,}.")
    if unlabelled := sum(not votes.get(item) for item in items):
        sheets = ", ".join(map(str, own_sheets(study.folder)))
        findings.append(f"Not labelled by people: {unlabelled:,}. Fill in {sheets}, and repeat the command.")
    return findings


def _draw(shares: Sequence[Row], figure: "Figure") -> None:
    figure.set_size_inches(4.2, 2.8)
    axes = figure.subplots()
    series = {
        f"{row['rater']}\n{row['rated']:,} rated, {row['undecided']:,} undecided": row for row in shares
    }
    grouped_bars(axes, {level: level.capitalize() for level in LEAKAGE}, series)
    axes.set(xlabel="Leakage", ylabel="Share of rated clarifications", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter("{x:.0%}")
