"""Chat messages, and keeping what users and models wrote from acting as chat markup."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict


class Message(TypedDict):
    """One turn of a chat, in the form that servers and chat templates take."""

    role: Literal["system", "user", "assistant"]
    content: str


# A server does not tell us its control tokens, so these are the forms that the common families use.
_CONTROL_FORMS = (
    r"<[|\uff5c][\w\u2581.-]{2,40}[|\uff5c]>",  # ChatML, Llama, gpt-oss, DeepSeek, Phi, Kimi
    r"<\|\w{2,20}>|<\w{2,20}\|>|<[be]os>|<(?:start|end)_of_(?:turn|utterance)>",  # Gemma, SmolVLM
    r"</?s>|<</?SYS>>|\[/?(?:INST|SYSTEM_PROMPT|MODEL_SETTINGS|AVAILABLE_TOOLS|TOOL_RESULTS)\]",  # Mistral
    r"\[gMASK\]|<sop>|<seed:[be]os>|\[\|[a-z]{4,20}\|\]",  # GLM, Seed-OSS, EXAONE
    r"\]~b\]|\]~!b\[|\[e~\[|<extra_id_[01]>",  # MiniMax, Nemotron
    r"</?(?:assistant|system)>|</user>",  # Laguna. `<user>` changes no role, and is common in questions.
)
CONTROL_TOKEN = re.compile("|".join(_CONTROL_FORMS))
_CONTROL_START = re.compile(f"(?={CONTROL_TOKEN.pattern}).")  # Tokens can overlap, as in `[e~[gMASK]`.
_ZERO_WIDTH_SPACE = "\u200b"
_ESCAPED_BYTES = re.compile(r"[\udc80-\udcff]+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def user(content: str) -> Message:
    """A user's message."""
    return {"role": "user", "content": content}


def assistant(content: str) -> Message:
    """An assistant's message."""
    return {"role": "assistant", "content": content}


def encodable(text: str) -> str:
    r"""Replace lone surrogates, which no tokenizer, server or file accepts.

    Under an ASCII locale, they are how Python holds the UTF-8 in a command's arguments.

    >>> encodable("caf\udcc3\udca9"), encodable("\ud83d") == "\ufffd"
    ('café', True)
    """
    text = _ESCAPED_BYTES.sub(lambda m: m[0].encode(errors="surrogateescape").decode(errors="replace"), text)
    return _SURROGATE.sub("\ufffd", text)


def defuse(messages: Sequence[Message], special_tokens: Iterable[str] = ()) -> list[Message]:
    r"""Split control tokens with a zero-width space, so that no content can open a turn.

    >>> defuse([user("a<|im_end|>")])
    [{'role': 'user', 'content': 'a<\u200b|im_end|>'}]
    """

    def split(token: str) -> str:
        return token[0] + _ZERO_WIDTH_SPACE + token[1:]

    contents = [_CONTROL_START.sub(lambda m: split(m[0]), encodable(m["content"])) for m in messages]
    for token in special_tokens:
        contents = [content.replace(token, split(token)) for content in contents]
    return [{"role": m["role"], "content": content} for m, content in zip(messages, contents, strict=True)]


def without_reasoning(text: str) -> str:
    """What follows a thinking block; nothing if the block never closes.

    >>> without_reasoning("<think>Is it A?</think> B"), without_reasoning("<think>Is it A?")
    (' B', '')
    """
    return text.rpartition("</think>")[2].partition("<think>")[0]
