"""The paper's prompt optimizer: a language model that takes the episode as a chat."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from clarify_env.actions import LABEL, read_action
from clarify_env.agent import CountedAction
from clarify_env.chat import Message, without_reasoning
from clarify_env.errors import ContextLengthError
from clarify_env.responders import Responder, open_responder
from clarify_env.responders.completion import THINKING_TOKENS, complete, still_thinking
from clarify_env.rollout import Rollout
from clarify_env.seeds import derive_seed
from clarify_env.settings import ModelOptions

_ATTEMPTS = 3
_SENTENCE_END = re.compile(r"(?<=[^\W\dA-Z][.!?])\s+|(?<=[)\"'][.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n+")


class LLMAgent:
    """Writes clarifications with any model string.

    The action is the model's whole output. Where that rambles, or lacks the label, a last line is
    added that holds the usable part. An output with no usable part is drawn again.

    Args:
        model: A model string, or a responder.
        options: How the model is loaded or reached.
        temperature: 0 is greedy.
        max_tokens: The cap on a reply. A model that spends it all on thinking is given 8,192.
    """

    def __init__(
        self,
        model: str | Responder,
        options: ModelOptions | None = None,
        *,
        temperature: float = 0.7,
        max_tokens: int = 512,
    ) -> None:
        self.model = open_responder(model, options) if isinstance(model, str) else model
        self.temperature = temperature
        self.max_tokens = max_tokens

    async def __call__(self, chat: Sequence[Message], info: Mapping[str, Any]) -> CountedAction:
        history: list[Message] = [
            {**m, "content": without_reasoning(m["content"]).strip()} if m["role"] == "assistant" else m
            for m in chat
        ]
        spent, max_tokens = 0, self.max_tokens
        for attempt in range(_ATTEMPTS):
            rollout = await self._generate(history, max_tokens, derive_seed(info["seed"], len(chat), attempt))
            spent += rollout.length
            if max_tokens < THINKING_TOKENS and await still_thinking(self.model, history, rollout):
                max_tokens = THINKING_TOKENS
            elif action := _usable_action(rollout, info["options"], info["max_clarification_chars"]):
                return CountedAction(action, spent)
            elif self.temperature == 0:
                break
        return CountedAction(rollout.text, spent)

    async def aclose(self) -> None:
        """Release the model."""
        await self.model.aclose()

    async def _generate(self, chat: Sequence[Message], max_tokens: int, seed: int) -> Rollout:
        """Sample a reply, forgetting the oldest turns where the chat has outgrown the model's context."""
        try:
            return await complete(
                self.model, chat, temperature=self.temperature, max_tokens=max_tokens, seed=seed
            )
        except ContextLengthError:
            if len(chat) == 1:
                raise
            return await self._generate([chat[0], *chat[3:]], max_tokens, seed)


def _usable_action(rollout: Rollout, options: Sequence[str], max_chars: int) -> str | None:
    """The output as it is if the environment would take it, or else with its usable sentences repeated."""
    if (
        not rollout.cut
        and not read_action(rollout.text, options, max_chars=max_chars, require_label=True).problem
    ):
        return rollout.text
    *before, after_label = LABEL.split(without_reasoning(rollout.text))
    for passage in (after_label, *before[::-1]):
        sentences = [sentence.strip() for sentence in _SENTENCE_END.split(passage)]
        if rollout.cut and passage is after_label and len(sentences) > 1:
            sentences.pop()  # It stops in mid-air.
        kept = ""
        for sentence in dict.fromkeys(sentences):
            longer = f"{kept} {sentence}".strip()
            if len(longer) > max_chars:
                kept = kept or longer[:max_chars].rsplit(" ", 1)[0]
                break
            if not read_action(sentence, options, max_chars=max_chars).problem:
                kept = longer
        if not read_action(kept, options, max_chars=max_chars).problem:
            return f"{rollout.text.rstrip()}\n\nClarification: {kept}"
    return None
