"""The ceiling for a clarifier on masked questions: an agent that knows what each initialism stands for."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from clarify_agents.controls import CONTROLS
from clarify_env.chat import Message
from clarify_env.errors import UnscorableQuestionError
from clarify_env.studies.glossary import glossary_key, read_glossary


class OracleAgent:
    """Spells out a question's masked terms, as many as fit. Where none is masked, it is the placebo.

    Args:
        glossary: The `glossary.json` that was saved with the masked questions.
    """

    def __init__(self, glossary: str | os.PathLike[str]) -> None:
        self._path, self._glossary = glossary, read_glossary(glossary)

    def __call__(self, chat: Sequence[Message], info: Mapping[str, Any]) -> str:
        terms = self._glossary.get(glossary_key(info["question"]))
        if terms is None:
            raise UnscorableQuestionError(
                f"{self._path} does not know this question. Use the masked files that were saved with it."
            )
        text = ""
        for initialism, term in terms.items():
            if len(longer := f"{text} {initialism} means {term}.".strip()) <= info["max_clarification_chars"]:
                text = longer
        return f"Clarification: {text}" if text else CONTROLS["placebo"](chat, info)
