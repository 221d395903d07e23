"""Agents that say the same thing of every question, to show what the reward pays for no insight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clarify_env.chat import Message


@dataclass(frozen=True)
class FixedAgent:
    """Appends one fixed text."""

    text: str

    def __call__(self, chat: Sequence[Message], info: Mapping[str, Any]) -> str:
        return f"Clarification: {self.text}"


CONTROLS = {
    "placebo": FixedAgent("Read the question as written."),
    "concise": FixedAgent("Be concise."),
    # Chain of Draft (arXiv 2502.18600), without its few-shot examples.
    "chain-of-draft": FixedAgent("Jot each step as a draft note of no more than five words."),
}
