"""The file that tells the oracle what a masked question's initialisms stand for. It holds no answers."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from clarify_env.errors import SettingsError
from clarify_env.seeds import digest
from clarify_env.studies.masking import LEVELS, Masking
from clarify_env.templates import lettered

GLOSSARY = "glossary.json"

Glossary = dict[str, dict[str, str]]
"""For each `glossary_key`, the terms by their initialisms."""


def glossary_key(shown: str) -> str:
    """A question's key, from the text that an agent is shown: ids change with how files are loaded."""
    return digest(shown)[:16]


def write_glossary(maskings: Iterable[Masking], path: Path) -> None:
    """Write an entry for each question at each level."""
    entries = {
        glossary_key(lettered(masking.at(level))): masking.glossary(level)
        for masking in maskings
        for level in LEVELS
    }
    path.write_bytes(msgspec.json.format(msgspec.json.encode(entries)))


def read_glossary(path: str | os.PathLike[str]) -> Glossary:
    """Read what `write_glossary` wrote."""
    try:
        return msgspec.json.decode(Path(path).expanduser().read_text("utf-8-sig"), type=Glossary)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise SettingsError(
            f"Cannot use {path} as a glossary: {error}. Name the {GLOSSARY} that `study mask` wrote."
        ) from None
