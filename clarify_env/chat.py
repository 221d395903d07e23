"""Chat messages, and keeping what users and models wrote from acting as chat markup."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict


class Message(TypedDict):
    """One turn of a chat, in the form that servers and chat templates take."""

    role: Literal["system", "user", "assistant"]
    content: str


# A server does not tell us its control tokens, so these are the forms that the common families use.
CONTROL_TOKEN = re.compile(
    r"<[|\uff5c][\w\u2581.-]{2,40}[|\uff5c]>|<\|\w{2,20}>|<\w{2,20}\|>|</?s>|<[be]os>|<(?:start|end)_of_turn>"
    r"|\[/?(?:INST|SYSTEM_PROMPT)\]|<</?SYS>>"
)
_ZERO_WIDTH_SPACE = "\u200b"
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def user(content: str) -> Message:
    """A user's message."""
    return {"role": "user", "content": content}


def assistant(content: str) -> Message:
    """An assistant's message."""
    return {"role": "assistant", "content": content}


def encodable(text: str) -> str:
    """Replace lone surrogates, which no tokenizer, server or file accepts."""
    return _SURROGATE.sub("\ufffd", text)


def defuse(messages: Sequence[Message], special_tokens: Iterable[str] = ()) -> list[Message]:
    r"""Split control tokens with a zero-width space, so that no content can open a turn.

    >>> defuse([user("a<|im_end|>")])
    [{'role': 'user', 'content': 'a<\u200b|im_end|>'}]
    """

    def split(token: str) -> str:
        return token[0] + _ZERO_WIDTH_SPACE + token[1:]

    contents = [CONTROL_TOKEN.sub(lambda m: split(m[0]), encodable(m["content"])) for m in messages]
    for token in special_tokens:
        contents = [content.replace(token, split(token)) for content in contents]
    return [{"role": m["role"], "content": content} for m, content in zip(messages, contents, strict=True)]


def without_reasoning(text: str) -> str:
    """What follows a thinking block; nothing if the block never closes.

    >>> without_reasoning("<think>Is it A?</think> B"), without_reasoning("<think>Is it A?")
    (' B', '')
    """
    return text.rpartition("</think>")[2].partition("<think>")[0]
