"""A streamed reply, put together as the whole reply would have been, and left when a rule fires."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Sequence

from clarify_env.responders.server.failures import ErrorEventError, PassingFaultError, RefusedError
from clarify_env.responders.server.text import token_texts
from clarify_env.responders.server.wire import (
    Choice,
    Chunk,
    Completion,
    Entry,
    Logprobs,
    ReplyMessage,
    Usage,
    decode,
)

StopRule = Callable[[Sequence[Entry]], int | None]
"""Shown each token once, it gives the length at which the response ends, as soon as that is known."""


async def read_stream(body: AsyncIterable[bytes], stop_rule: StopRule) -> Completion:
    """The one choice of a stream. If the rule ends it, it has ended for "length", and the rest is unread."""
    entries: list[Entry] = []
    reasoning: list[str] = []
    content: list[str] = []
    ending, usage, generated = None, None, None
    async for chunk in _chunks(body):
        for choice in chunk.choices or ():
            earlier, arrived = len(entries), choice.entries()
            entries += arrived
            reasoning.append(choice.delta.reasoning or choice.delta.reasoning_content or "")
            content.append(choice.delta.content or "")
            ending = choice.finish_reason or ending
            # Only a token past the stop shows that the model had not ended there by itself.
            if (length := stop_rule(arrived)) is not None and len(entries) > length:
                for token in reversed(token_texts(entries)[length:]):
                    pieces = content if content[-1] else reasoning
                    pieces[-1] = pieces[-1].removesuffix(token)  # Tags and ends of turn are in neither.
                counted = Usage(completion_tokens=generated and generated + length - earlier)
                return _whole(entries[:length], reasoning, content, "length", counted)
        usage, generated = chunk.usage or usage, chunk.generated or generated
    if ending is None:
        raise PassingFaultError("the stream was cut off", may_be_restart=True)
    return _whole(entries, reasoning, content, ending, usage)


def _whole(
    entries: list[Entry], reasoning: list[str], content: list[str], ending: str, usage: Usage | None
) -> Completion:
    message = ReplyMessage("".join(content), "".join(reasoning))
    return Completion([Choice(message, logprobs=Logprobs(entries), finish_reason=ending)], usage)


async def _chunks(body: AsyncIterable[bytes]) -> AsyncIterator[Chunk]:
    """Server-sent events, each of which these servers write on one line."""
    unfinished = b""
    async for received in body:
        *lines, unfinished = (unfinished + received).split(b"\n")
        if any(line.startswith(b"{") for line in (*lines, unfinished)):
            raise RefusedError("The server answered a streamed request whole, so it cannot stop early.")
        for line in lines:
            field, _, data = line.partition(b":")
            if field == b"data" and data.strip() not in (b"", b"[DONE]"):
                chunk = decode(data, Chunk)
                if chunk.error:
                    raise ErrorEventError(data)
                yield chunk
