"""The parts of a server's JSON that we read.

A reply can be tens of megabytes. Fields left out here are skipped without being built, and the
numerous structs stay out of the garbage collector's sight, which is most of the client's speed.
"""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from clarify_env.chat import encodable

T = TypeVar("T")


class Alternative(Struct, gc=False):
    """One of the most probable tokens at a position. Some encoders write minus infinity as null."""

    logprob: float | None = None


class Entry(Struct, gc=False):
    """One generated token. Its bytes are decoded only when its text is not enough."""

    token: str = ""
    bytes: Raw = Raw(b"null")
    top_logprobs: tuple[Alternative, ...] | None = None


class Logprobs(Struct):
    """A choice's tokens. DeepSeek lists those of the reasoning apart."""

    content: Sequence[Entry] | None = None
    reasoning_content: Sequence[Entry] | None = None


class ReplyMessage(Struct):
    """A choice's text. Servers that split off the reasoning disagree on the field's name."""

    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Generated(Struct, kw_only=True):
    logprobs: Logprobs | None = None
    finish_reason: str | None = None

    def entries(self) -> list[Entry]:
        """Every listed token, in the order generated."""
        listed = self.logprobs or Logprobs()
        return [*(listed.reasoning_content or ()), *(listed.content or ())]


class Choice(_Generated):
    """One rollout."""

    message: ReplyMessage
    index: int = 0


class Usage(Struct):
    """Token counts, summed over the choices by most servers."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(Struct):
    """The reply of `/chat/completions`."""

    choices: Sequence[Choice] | None = None
    usage: Usage | None = None


class _Delta(_Generated):
    delta: ReplyMessage = msgspec.field(default_factory=ReplyMessage)


class _Timings(Struct):
    predicted_n: int | None = None


class Chunk(Struct):
    """One event of a streamed `/chat/completions`."""

    choices: Sequence[_Delta] | None = None
    usage: Usage | None = None
    timings: _Timings | None = None
    error: Any = None

    @property
    def generated(self) -> int | None:
        """The number of tokens so far, from a server that keeps count as it goes."""
        if self.usage:
            return self.usage.completion_tokens
        return self.timings.predicted_n if self.timings else None


class NamedAlternative(Alternative):
    """An alternative with its text, which only probes can afford to read."""

    token: str = ""


class _NamedEntry(Entry):
    top_logprobs: tuple[NamedAlternative, ...] | None = None


class _NamedLogprobs(Logprobs):
    content: Sequence[_NamedEntry] | None = None
    reasoning_content: Sequence[_NamedEntry] | None = None


class _NamedChoice(Choice, kw_only=True):
    logprobs: _NamedLogprobs | None = None


class NamedCompletion(Completion):
    """A reply whose alternatives are all `NamedAlternative`."""

    choices: Sequence[_NamedChoice] | None = None


class ServedModel(Struct):
    """One model of `/models`. Only `id` is standard."""

    id: str
    owned_by: str | None = None
    root: str | None = None
    aliases: list[str] | None = None
    max_model_len: int | None = None
    context_length: int | None = None
    context_window: int | None = None
    meta: dict[str, Any] | None = None

    @property
    def context(self) -> int | None:
        """The room for one rollout, under whichever name this server gives it."""
        per_slot = (self.meta or {}).get("n_ctx")
        return self.max_model_len or self.context_length or self.context_window or per_slot

    @property
    def on_llama_cpp(self) -> bool:
        """Whether llama-server serves it."""
        return self.owned_by == "llamacpp"


class ModelList(Struct):
    """The reply of `/models`."""

    data: list[ServedModel]


class Tokenized(Struct):
    """The reply of `/tokenize`."""

    tokens: list[int]
    token_strs: list[str] | None = None


class Properties(Struct):
    """The reply of llama.cpp's `/props`."""

    model_path: str | None = None


class Rendered(Struct):
    """The reply of llama.cpp's `/apply-template`."""

    prompt: str


def decode(body: bytes | bytearray, shape: type[T]) -> T:
    """Read JSON, forgiving the infinities, broken UTF-8 and lone surrogates that servers emit.

    Raises:
        msgspec.ValidationError: It is JSON of another shape.
        json.JSONDecodeError: It is not whole JSON.
    """
    try:
        return msgspec.json.decode(body, type=shape)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeDecodeError):
        lenient = json.loads(body.decode(errors="replace"), parse_constant=lambda _: None)
        return msgspec.json.decode(encodable(json.dumps(lenient, ensure_ascii=False)), type=shape)
