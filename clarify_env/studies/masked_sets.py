"""A study's questions with their terms masked."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from clarify_env.errors import QuestionsError, SettingsError
from clarify_env.questions import Question
from clarify_env.reports import Column, Report, Row, Table
from clarify_env.responders import Responder
from clarify_env.seeds import digest
from clarify_env.studies.companions import CachedModel
from clarify_env.studies.comparison import Comparison, Prompt, compare
from clarify_env.studies.glossary import GLOSSARY
from clarify_env.studies.masked_files import save_masked
from clarify_env.studies.masking import LEVELS, Masking, Term, read_terms, unused_terms
from clarify_env.studies.study import Study
from clarify_env.studies.terms import FINDER_CHAT, find_terms

TermSource = Responder | Iterable[str]
"""A model that finds each question's terms, or a list of terms for all."""


@dataclass(frozen=True)
class MaskedSet:
    """What masking made of a study's questions.

    Attributes:
        maskings: The questions that have a term to mask.
        without_terms: How many others were looked at.
        unused_terms: The user's terms that masked nothing.
        saved: How many questions the folder's files hold. An earlier, larger limit makes it more.
        lookalikes: How many are missing from them, since masking made them read like another.
    """

    maskings: Sequence[Masking]
    without_terms: int
    unused_terms: Sequence[str]
    saved: int
    lookalikes: int

    async def compare(self, study: Study) -> Comparison:
        """Measure every level. Levels that mask the same terms of a question share its rollouts."""
        levels = {level_name(level): [Prompt(each.at(level)) for each in self.maskings] for level in LEVELS}
        return await compare(study, levels)

    def tables(self) -> list[Table]:
        """How much each level masks, and (as a file alone) which terms."""
        levels: list[Row] = []
        for level in LEVELS:
            counts = [len(each.masked(level)) for each in self.maskings]
            levels.append({"level": level, "terms": sum(counts), "questions": sum(map(bool, counts))})
        terms: list[Row] = [
            {"id": each.question.id, "term": term, "initialism": short, "masked_from": first}
            for each in self.maskings
            for short, term in each.glossary(100).items()
            for first in [min(level for level in LEVELS if short in each.glossary(level))]
        ]
        columns = [Column("level", "Level (%)", "d"), Column("terms", "Terms masked", ",")]
        changed = Column("questions", "Questions changed", ",")
        return [Table("masking", "Masking", levels, [*columns, changed]), Table("terms", "Terms", terms)]

    def caveats(self) -> list[str]:
        """What was left out."""
        notes = [f"Left out with no term to mask: {self.without_terms:,}."] if self.without_terms else []
        if unused := self.unused_terms:
            notes.append(
                f"Listed terms that masked nothing: {len(unused):,}, such as {unused[0]!r:.60}. A term needs "
                "two to eight words, no number or bracket, and a question that uses it."
            )
        if self.lookalikes:
            notes.append(f"Not saved, as masking makes them read like another question: {self.lookalikes:,}.")
        return notes


def level_name(level: int) -> str:
    """A level's name in tables and legends."""
    return f"{level}% masked"


async def begin_masked(study: Study, name: str, terms: TermSource, *, responder: bool = True) -> MaskedSet:
    """Begin a study, find its questions' terms, and save the masked sets in its folder."""
    if isinstance(terms, str):
        raise SettingsError(f"terms={terms!r:.80} is one string. Give a list of terms, or a responder.")
    finder = CachedModel(terms, study.env.scorer.cache) if isinstance(terms, Responder) else None
    listed = [] if isinstance(terms, Responder) else list(terms)
    common = read_terms(listed)
    if finder:
        source: dict[str, Any] = {"finder": asdict(await finder.describe()), "chat": FINDER_CHAT}
    else:
        source = {"count": len(common), "sha256": digest(sorted(common))}
    await study.begin(name, responder=responder, terms=source)

    async def masked(questions: Sequence[Question]) -> list[Masking]:
        own = await _found_terms(study, finder, questions) if finder else [common] * len(questions)
        maskings = (Masking.of(*pair, study.seed) for pair in zip(questions, own, strict=True))
        return [masking for masking in maskings if masking.spellings]

    if not (usable := await masked(study.questions)):
        raise QuestionsError(
            "No question has a term to mask: one of two to eight words that its text uses. "
            "List other terms, or use another term finder or more questions."
        )
    # Neither other terms nor a smaller limit may replace files that an agent was trained on.
    widest = await study.claim()
    to_save = usable if widest == study.questions else await masked(widest)
    saved = save_masked(to_save, study.folder)
    return MaskedSet(
        usable,
        without_terms=len(study.questions) - len(usable),
        unused_terms=unused_terms(listed, usable),
        saved=saved,
        lookalikes=len(to_save) - saved,
    )


async def _found_terms(
    study: Study, finder: Responder, questions: Sequence[Question]
) -> list[frozenset[Term]]:
    items = [((question.id,), question) for question in questions]
    found = await study.each(
        "Terms", items, list[str], partial(find_terms, finder), finder.requests_to_fill(1)
    )
    return [read_terms(outcome.value or ()) for outcome in found]


async def mask(study: Study, terms: TermSource) -> Report:
    """Save the masked question sets and the oracle's glossary, without sampling the responder."""
    masked = await begin_masked(study, "mask", terms, responder=False)
    full = study.folder / "masked" / "100"
    usage = [
        f"Questions in the saved files: {masked.saved:,}.",
        f"Play them with: --questions {full} --agent oracle:{study.folder / GLOSSARY}",
    ]
    facts = {"questions": len(masked.maskings), "without_terms": masked.without_terms, "saved": masked.saved}
    return Report(masked.tables(), [*masked.caveats(), *usage], facts)
