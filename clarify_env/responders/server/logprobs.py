"""A reply's logprobs as arrays, refused with the cause unless they can give a true entropy."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clarify_env.errors import LogprobsError, UnscorableQuestionError
from clarify_env.responders.server.wire import Choice, Completion, Entry

# Servers write minus infinity as -9999, -3.4e38 and the like.
_PLACEHOLDER = -9000.0
# Healthy servers leave a few tokens of a choice unlisted: thinking tags and the end of turn.
_UNLISTED_TOKENS = 4
_UNLISTED_CHARACTERS = 64
# Fewer rows than this can look alike, or certain, by chance.
_TELLING_ROWS = 4
_NEARLY_ALL = 0.99

_SPECULATIVE = "Speculative decoding is the usual cause: turn it off."


def require_coverage(reply: Completion) -> None:
    """Refuse a reply whose logprobs leave out generated tokens, typically the reasoning."""
    choices = reply.choices or []
    generated = (reply.usage and reply.usage.completion_tokens) or 0
    token_lists = [[entry.token for entry in choice.entries()] for choice in choices]
    listed = sum(map(len, token_lists))
    for choice, tokens in zip(choices, token_lists, strict=True):
        if tokens:
            continue
        if choice.logprobs is not None and choice.finish_reason == "stop" and not _said(choice):
            raise UnscorableQuestionError("The model gave an empty response, which has no entropy.")
        raise LogprobsError(
            f"The server sent no logprobs{f' for its {generated:,} tokens' if generated else ''}. "
            "It may not support them, or may hide those of the reasoning. Serve the model with vLLM or "
            "llama.cpp, with the reasoning included."
        )
    texts = ["".join(tokens) for tokens in token_lists]
    # llama.cpp lists no token that ends inside a character: at most one for each further byte.
    split = sum(len(text.encode()) - len(text) for text in texts)
    # Token counts can be absent or cover one choice, so the text is a second witness.
    too_little_text = any(
        len(text) + _UNLISTED_CHARACTERS < 0.9 * len(_said(choice))
        for choice, text in zip(choices, texts, strict=True)
    )
    if too_little_text or listed + split + _UNLISTED_TOKENS * len(choices) < generated:
        whole = f"{generated:,} tokens" if generated > listed else "a longer text"
        raise LogprobsError(
            f"The logprobs are partial: the server generated {whole} but listed {listed:,} tokens. "
            "It probably leaves out the reasoning. Serve the model without a reasoning parser."
        )


def top_rows(entries: Sequence[Entry], k: int) -> NDArray[np.float64]:
    """The true top `k` logprobs of each token, descending, with -inf where there are no more."""
    rows, widths = _padded(entries)
    if (bare := int((widths < 2).sum())) > 0:
        cause = "It ignores top_logprobs." if bare == len(rows) else _SPECULATIVE
        raise LogprobsError(
            f"The server listed no alternatives for {bare:,} of {len(rows):,} tokens. {cause}"
        )
    if rows.shape[1] < k or (np.exp(rows[widths < k]).sum(axis=1) < _NEARLY_ALL).any():
        raise LogprobsError(
            f"The server listed only {widths.min()} alternatives for a token, and entropy needs {k}. "
            "Raise its limit or lower top_logprobs."
        )
    if rows.shape[1] == k and (rows[:, 0] < rows[:, 1:].max(axis=1)).any():
        raise LogprobsError(
            f"The server lists the sampled token in place of one of the top {k}. "
            f"Let it return {k + 1} logprobs (vLLM: --max-logprobs) or lower top_logprobs."
        )
    top = np.sort(rows, axis=1)[:, : -k - 1 : -1]
    _refuse_degenerate(top)
    return top


def unchecked_rows(entries: Sequence[Entry]) -> NDArray[np.float64]:
    """Finite logprobs of a few tokens in a stream. `top_rows` judges them once the response is whole."""
    return np.maximum(_padded(entries)[0], _PLACEHOLDER)


def _padded(entries: Sequence[Entry]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    lists = [entry.top_logprobs or () for entry in entries]
    widths = np.fromiter(map(len, lists), np.intp, len(lists))
    values = np.fromiter([item.logprob for items in lists for item in items], np.float64)  # null is NaN
    rows = np.full((len(lists), widths.max(initial=1)), -np.inf)
    rows[np.arange(rows.shape[1]) < widths[:, None]] = np.where(values > _PLACEHOLDER, values, -np.inf)
    return rows, widths


def _refuse_degenerate(top: NDArray[np.float64]) -> None:
    certain = np.isinf(top[:, 1])
    telling = len(top) >= _TELLING_ROWS
    if np.isinf(top[:, 0]).any():
        problem = "a token has no finite logprob. The model may overflow in its number format."
    elif certain.all():
        problem = (
            "every alternative is a placeholder for zero probability. The server reports them after "
            "temperature 0, top-k or top-p. Use a temperature above 0, or raw logprobs."
        )
    elif telling and certain[1:].all():
        problem = f"every token after the first has probability 1. {_SPECULATIVE}"
    elif telling and (top == top[0]).all():
        problem = f"all {len(top):,} tokens have the same list. The server repeats one position's values."
    elif top[:, 0].min() > 0 and top.min() >= 0 and top.max() <= 1:
        problem = "they are probabilities, not their logarithms."
    else:
        return
    raise LogprobsError(f"The logprobs are degenerate: {problem}")


def _said(choice: Choice) -> str:
    message = choice.message
    return (message.reasoning or message.reasoning_content or "") + (message.content or "")
