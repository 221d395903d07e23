"""The files from which `run`, `train` and `eval` load masked questions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from clarify_env.questions import select_questions
from clarify_env.runs.folder import storage_errors
from clarify_env.studies.glossary import GLOSSARY, write_glossary
from clarify_env.studies.masking import LEVELS, Masking
from clarify_env.templates import lettered

_SIDES: tuple[Literal["train", "eval"], ...] = ("train", "eval")


def save_masked(maskings: Sequence[Masking], folder: Path) -> int:
    """Write `masked/LEVEL/train.jsonl`, `eval.jsonl` and the glossary, and say how many questions they hold.

    A question's side follows from its text, which masking changes. Fixing each to its
    original's side keeps an evaluation question out of training at every level.
    """
    kept = list(_unlike(maskings))
    with storage_errors(f"write the masked questions in {folder}"):
        for side in _SIDES:
            own = [each for each in kept if select_questions([each.question], split=side)]
            for level in LEVELS:
                path = folder / "masked" / str(level) / f"{side}.jsonl"
                path.parent.mkdir(parents=True, exist_ok=True)
                fixed = [msgspec.structs.replace(each.at(level), fixed_split=side) for each in own]
                path.write_bytes(msgspec.json.Encoder().encode_lines(fixed))
        write_glossary(kept, folder / GLOSSARY)
    return len(kept)


def _unlike(maskings: Sequence[Masking]) -> Iterator[Masking]:
    """One of those that read alike, as "What is a PF?" may: it has one side and one glossary entry."""
    seen: set[str] = set()
    for masking in maskings:
        if seen.isdisjoint(forms := {lettered(masking.at(level)) for level in LEVELS}):
            seen |= forms
            yield masking
