"""Section 5.1, Eq. 12 and Table 2: the words and phrases that gather around the two peaks."""

import math
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, get_args

import numpy as np
import scipy  # Its slow `stats` loads on first use.

from clarify_env.errors import SettingsError
from clarify_env.questions import Question
from clarify_env.reports import Column, Report, Table
from clarify_env.reports.intervals import FEWEST_QUESTIONS
from clarify_env.rollout import Rollout
from clarify_env.studies.comparison import Prompt, compare, rollouts_of
from clarify_env.studies.measures import peak_places
from clarify_env.studies.peak_counts import PeakCounts, Stage
from clarify_env.studies.peak_words_figure import draw_enrichment
from clarify_env.studies.phrases import LONGEST, Phrase, Tally, Vocabulary, words_of
from clarify_env.studies.study import Study

_Row = dict[str, Any]

STAGES: tuple[Stage, ...] = get_args(Stage)
PAPER_PHRASES: Mapping[Stage, Sequence[str]] = {
    "early": ("interpret", "what does", "means", "assume"),
    "late": ("double-check", "verify", "mismatch", "recompute"),
}
_MOST_PHRASES, _SHOWN, _FALSE_DISCOVERIES = 2000, 10, 0.05
_COLUMNS = [
    Column("peak", "Peak"),
    Column("phrase", "Phrase"),
    Column("near_peak", "Near peak", ","),
    Column("count", "In all", ","),
    Column("enrichment", "Enrichment", ".2f"),
    Column("by_position", "By position", ".2f"),
    Column("verdict", "Follows"),
]


async def enrichment(study: Study, phrases: Iterable[str] = ()) -> Report:
    """Search the original questions' rollouts for what is enriched around each peak.

    The paper's eight phrases, and any in `phrases`, are reported however rare they are.
    """
    own = [_checked(phrase) for phrase in ([phrases] if isinstance(phrases, str) else phrases)]
    named = {stage: list(dict.fromkeys([*map(words_of, PAPER_PHRASES[stage]), *own])) for stage in STAGES}
    await study.begin("enrichment")
    bare = await compare(study, {"original": [Prompt(question) for question in study.questions]})
    vocabulary, counts = await _count(study, bare.questions, [*named["early"], *named["late"]])
    rows = dict(zip(STAGES, _tested(vocabulary.phrases, counts), strict=True))
    best, listed, findings = {}, [], []
    for stage, count in zip(STAGES, counts, strict=True):
        best[stage] = _with_intervals(rows[stage], _strongest(rows[stage]), count)
        listed += _with_intervals(rows[stage], [vocabulary.phrases.index(p) for p in named[stage]], count)
        findings.append(_finding(stage, rows[stage]))
    tables = [
        Table("enriched", "Enriched around a peak", [*best["early"], *best["late"]], _COLUMNS),
        Table("named", "The paper's phrases, and yours", listed, _COLUMNS),
        Table("phrases", "Every phrase", [*rows["early"], *rows["late"]]),
    ]
    findings.append(
        f"{len(vocabulary.phrases):,} words and phrases were tested at each peak, with false discoveries "
        f"held to {_FALSE_DISCOVERIES:.0%}."
    )
    figures = {"enrichment": partial(draw_enrichment, [*best["early"], *best["late"]] or listed)}
    return Report(
        tables, [*findings, *bare.caveats()], bare.facts() | {"tested": len(rows["early"])}, figures
    )


def _checked(text: str) -> Phrase:
    if not 1 <= len(phrase := words_of(text)) <= LONGEST:
        raise SettingsError(f"The phrase {text!r:.80} has {len(phrase)} words or marks. Give 1 to {LONGEST}.")
    return phrase


async def _count(
    study: Study, questions: Sequence[Question], named: Sequence[Phrase]
) -> tuple[Vocabulary, list[PeakCounts]]:
    """Read the cache twice. Phrases are chosen blind to the peaks, or the choice would be a hidden test."""
    settings, tally, places = study.env.settings, Tally(), []
    async for rollouts in _reread(study, "Choosing phrases", questions):
        tally.add(rollouts)
        places.append([peak_places(rollout, settings) for rollout in rollouts])
    vocabulary = Vocabulary([*named, *tally.commonest(_MOST_PHRASES, FEWEST_QUESTIONS)])
    everyone, remaining = [peaks for own in places for peaks in own], iter(places)
    counts = [PeakCounts(stage, everyone, len(vocabulary.phrases), settings) for stage in STAGES]
    async for rollouts in _reread(study, "Counting", questions):
        found = [(p, *vocabulary.find(r.tokens)) for p, r in zip(next(remaining), rollouts, strict=True)]
        for count in counts:
            count.add(found)
    return vocabulary, counts


async def _reread(
    study: Study, title: str, questions: Sequence[Question]
) -> AsyncIterator[Sequence[Rollout]]:
    with study.progress(title) as update:
        for done, question in enumerate(questions):
            if update:
                update(done, len(questions))
            yield (await rollouts_of(study, question, Prompt(question))).rollouts


def _tested(phrases: Sequence[Phrase], counts: Sequence[PeakCounts]) -> Iterator[list[_Row]]:
    """A row for each phrase at each peak. One Benjamini-Hochberg correction covers both peaks."""
    enriched, beyond = (
        scipy.stats.false_discovery_control(np.concatenate(p)).reshape(len(counts), -1)
        for p in zip(*(count.p_values() for count in counts), strict=True)
    )
    for stage, count, *tests in zip(STAGES, counts, enriched, beyond, strict=True):
        yield [
            {
                "peak": stage,
                "phrase": " ".join(phrase),
                "near_peak": int(inside),
                "count": int(total),
                "enrichment": float(ratio) if math.isfinite(ratio) else None,
                "by_position": float(expected) if math.isfinite(expected) else None,
                "q_enriched": float(q),
                "q_beyond_position": float(q_beyond),
                "verdict": _verdict(q, q_beyond),
            }
            for phrase, inside, total, ratio, expected, q, q_beyond in zip(
                phrases, count.inside, count.total, *count.ratios(), *tests, strict=True
            )
        ]


def _verdict(q_enriched: float, q_beyond_position: float) -> str:
    if q_beyond_position <= _FALSE_DISCOVERIES:
        return "peak"
    return "position" if q_enriched <= _FALSE_DISCOVERIES else "neither"


def _strongest(rows: Sequence[_Row]) -> list[int]:
    """The discoveries with most evidence, those that follow the peak first, and then by their ratio."""
    found = [index for index, row in enumerate(rows) if row["verdict"] != "neither"]
    found.sort(key=lambda i: (rows[i]["verdict"] != "peak", rows[i]["q_enriched"], -rows[i]["near_peak"]))
    return sorted(
        found[:_SHOWN], key=lambda i: (rows[i]["verdict"] != "peak", -(rows[i]["enrichment"] or math.inf))
    )


def _with_intervals(rows: Sequence[_Row], chosen: Sequence[int], count: PeakCounts) -> list[_Row]:
    return [rows[i] | {"enrichment": each} for i, each in zip(chosen, count.estimates(chosen), strict=True)]


def _finding(stage: Stage, rows: Sequence[_Row]) -> str:
    verdicts = Counter(row["verdict"] for row in rows)
    if not verdicts["peak"] + verdicts["position"]:
        return f"No phrase is clearly enriched around the {stage} peak."
    return (
        f"Phrases enriched around the {stage} peak: {verdicts['peak']:,} that follow the peak itself, and "
        f"{verdicts['position']:,} that may only be common in that part of a response."
    )
