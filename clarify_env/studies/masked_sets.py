"""A study's questions with their terms masked, and the files from which `run` and `train` load them."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from clarify_env.errors import QuestionsError, SettingsError
from clarify_env.questions import select_questions
from clarify_env.reports import Column, Report, Row, Table
from clarify_env.responders import Responder
from clarify_env.runs.folder import storage_errors
from clarify_env.seeds import digest
from clarify_env.studies.companions import CachedModel
from clarify_env.studies.comparison import Comparison, Prompt, compare
from clarify_env.studies.glossary import GLOSSARY, write_glossary
from clarify_env.studies.masking import LEVELS, Masking, read_terms
from clarify_env.studies.study import Study
from clarify_env.studies.terms import FINDER_CHAT, find_terms

TermSource = Responder | Iterable[str]
"""A model that finds each question's terms, or a list of terms for all."""

_SIDES: tuple[Literal["train", "eval"], ...] = ("train", "eval")


@dataclass(frozen=True)
class MaskedSet:
    """The questions that have a term to mask, and how many others were looked at."""

    maskings: Sequence[Masking]
    without_terms: int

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
        return [f"Left out with no term to mask: {self.without_terms:,}."] if self.without_terms else []

    def save(self, folder: Path) -> None:
        """Write `masked/LEVEL/train.jsonl` and `eval.jsonl`, and the oracle's glossary.

        A question's side follows from its text, which masking changes. Filing each under its
        original's side keeps an evaluation question out of training at every level.
        """
        with storage_errors(f"write the masked questions in {folder}"):
            for side in _SIDES:
                own = [each for each in self.maskings if select_questions([each.question], split=side)]
                for level in LEVELS:
                    path = folder / "masked" / str(level) / f"{side}.jsonl"
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(msgspec.json.Encoder().encode_lines([each.at(level) for each in own]))
            write_glossary(self.maskings, folder / GLOSSARY)


def level_name(level: int) -> str:
    """A level's name in tables and legends."""
    return f"{level}% masked"


async def begin_masked(study: Study, name: str, terms: TermSource, *, responder: bool = True) -> MaskedSet:
    """Begin a study, find its questions' terms, and save the masked sets in its folder."""
    if isinstance(terms, str):
        raise SettingsError(f"terms={terms!r:.80} is one string. Give a list of terms, or a responder.")
    if isinstance(terms, Responder):
        finder = CachedModel(terms, study.env.scorer.cache)
        source: dict[str, Any] = {"finder": asdict(await finder.describe()), "chat": FINDER_CHAT}
        await study.begin(name, responder=responder, terms=source)
        items = [((question.id,), question) for question in study.questions]
        at_once = finder.requests_to_fill(1)
        found = await study.each("Terms", items, list[str], lambda each: find_terms(finder, each), at_once)
        own = [read_terms(outcome.value or ()) for outcome in found]
    else:
        own = [read_terms(terms)] * len(study.questions)
        source = {"count": len(own[0]), "sha256": digest(sorted(own[0]))}
        await study.begin(name, responder=responder, terms=source)
    maskings = [Masking.of(*pair, study.seed) for pair in zip(study.questions, own, strict=True)]
    usable = [masking for masking in maskings if masking.spellings]
    if not usable:
        raise QuestionsError(
            "No question has a term to mask: one of two to eight words that its text uses. "
            "List other terms, or use another term finder or more questions."
        )
    masked = MaskedSet(usable, len(maskings) - len(usable))
    await study.claim()  # Other terms must not replace files that an agent was trained on.
    masked.save(study.folder)
    return masked


async def mask(study: Study, terms: TermSource) -> Report:
    """Save the masked question sets and the oracle's glossary, without sampling the responder."""
    masked = await begin_masked(study, "mask", terms, responder=False)
    usage = (
        f"Play them with: --questions {study.folder / 'masked' / '100'} "
        f"--agent oracle:{study.folder / GLOSSARY}"
    )
    facts = {"questions": len(masked.maskings), "without_terms": masked.without_terms}
    return Report(masked.tables(), [*masked.caveats(), usage], facts)
