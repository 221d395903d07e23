"""One reply as text, for models that write clarifications, find terms, evolve prompts or judge."""

from collections.abc import Sequence

from clarify_env.chat import Message, without_reasoning
from clarify_env.responders.base import Request, Responder
from clarify_env.rollout import Rollout

THINKING_TOKENS = 8192
_SHORTEST_REPLY = 48


async def complete(
    model: Responder, chat: Sequence[Message], *, temperature: float, max_tokens: int, seed: int
) -> Rollout:
    """Sample one reply without logprobs, capped at `max_tokens` or at what the context leaves."""
    context = (await model.describe()).context
    if context is not None and (used := await model.count_tokens(chat)) is not None:
        max_tokens = min(max_tokens, max(context - used, _SHORTEST_REPLY))
    [rollout] = await model.sample(Request(chat, 1, temperature, max_tokens, seed, 0))
    return rollout


async def still_thinking(model: Responder, chat: Sequence[Message], rollout: Rollout) -> bool:
    """Whether the cap may have come before the model had said anything but its reasoning."""
    if not rollout.cut or not without_reasoning(rollout.text).strip():
        return rollout.cut
    # A server that cannot count tokens does not show its template either, which may open a thinking block.
    return "</think>" not in rollout.text and await model.count_tokens(chat) is None


async def final_reply(
    model: Responder, chat: Sequence[Message], *, temperature: float, max_tokens: int, seed: int
) -> tuple[str, int]:
    """A reply without its reasoning, and its cost. A model that spends the cap on thinking is given more."""
    spent = 0
    for cap in dict.fromkeys((max_tokens, max(max_tokens, THINKING_TOKENS))):
        rollout = await complete(model, chat, temperature=temperature, max_tokens=cap, seed=seed)
        spent += rollout.length
        if not await still_thinking(model, chat, rollout):
            break
    return without_reasoning(rollout.text).strip(), spent


async def final_text(
    model: Responder, chat: Sequence[Message], *, temperature: float, max_tokens: int, seed: int
) -> str:
    """`final_reply` without the cost."""
    return (await final_reply(model, chat, temperature=temperature, max_tokens=max_tokens, seed=seed))[0]
