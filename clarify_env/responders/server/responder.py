"""The responder interface over a server's endpoints."""

import asyncio
from collections.abc import AsyncIterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clarify_env.chat import Message, user
from clarify_env.concurrency import Once, for_each
from clarify_env.early_stop import Watch
from clarify_env.entropy import token_entropy
from clarify_env.errors import LogprobsError, UnscorableQuestionError
from clarify_env.responders.base import ModelInfo, Request, Responder
from clarify_env.responders.server.address import Address
from clarify_env.responders.server.calibration import (
    PROBE_REQUESTS,
    Calibration,
    Probe,
    is_tempered,
    label_weights,
)
from clarify_env.responders.server.connection import Connection, Reader, read_whole
from clarify_env.responders.server.endpoints import Endpoints
from clarify_env.responders.server.logprobs import require_coverage, top_rows, unchecked_rows
from clarify_env.responders.server.stream import read_stream
from clarify_env.responders.server.text import reply_text, token_texts
from clarify_env.responders.server.wire import Choice, Completion, NamedCompletion
from clarify_env.rollout import Rollout
from clarify_env.settings import ModelOptions

_GREETING = [user("Hello.")]


class ServerResponder(Responder):
    """A model behind `URL` or `URL#MODEL`. At most `concurrency` requests are in flight."""

    def __init__(self, url: str, options: ModelOptions) -> None:
        self.options = options
        self._address = Address.parse(url)
        self._switches = options.template_switches()
        self._connection = Connection(self._address, options)
        self._endpoints = Once(lambda: Endpoints.discover(self._connection, self._address, options))
        self._template = Once(self._read_template)
        self._calibration = Once(self._calibrate)
        self._info = Once(self._describe)

    async def describe(self) -> ModelInfo:
        return await self._info()

    async def count_tokens(self, messages: Sequence[Message]) -> int | None:
        tokenized = await (await self._endpoints()).tokenize(messages, self._switches)
        return len(tokenized.tokens) if tokenized else None

    async def sample(self, request: Request) -> list[Rollout]:
        scale = (await self._calibration()).scale(request.temperature) if request.top_logprobs else 1.0
        if request.temperature == 0:  # Greedy rollouts are all alike, and vLLM refuses to draw several.
            return await self._draw(replace(request, n=1), scale) * request.n
        return await self._draw(request, scale)

    async def idle_switches(self) -> list[str]:
        """The template switches that were set but leave the prompt unchanged, where the server shows it."""
        endpoints = await self._endpoints()
        as_set = await endpoints.tokenize(_GREETING, self._switches)
        idle = []
        for name, value in self._switches.items():
            other = not value if isinstance(value, bool) else "low" if value == "high" else "high"
            if as_set and as_set == await endpoints.tokenize(_GREETING, self._switches | {name: other}):
                idle.append(name)
        return idle

    async def aclose(self) -> None:
        await self._connection.aclose()

    async def _draw(self, request: Request, scale: float) -> list[Rollout]:
        """Draw rollouts in as few requests as the server allows."""
        # Without logprobs, only a reply of its own tells a rollout's length. Hanging up ends all of a reply.
        apart = not request.top_logprobs or request.early_stop
        size = 1 if apart else (await self._endpoints()).most_choices or request.n
        parts: dict[int, list[Rollout]] = {}

        async def draw_part(start: int) -> None:
            part = replace(request, n=min(size, request.n - start), seed=request.seed + start)
            rollouts = await self._draw_once(part, scale)
            if missing := part.n - len(rollouts):  # The server has just shown its limit on n.
                rollouts += await self._draw(replace(part, n=missing, seed=part.seed + len(rollouts)), scale)
            parts[start] = rollouts

        starts = range(0, request.n, size)
        await for_each(starts, draw_part, at_once=len(starts))
        return [rollout for start in starts for rollout in parts[start]]

    async def _draw_once(self, request: Request, scale: float) -> list[Rollout]:
        _, opens_thinking = await self._template()
        reply = await self._complete(request, _reader(request, scale))
        choices = reply.choices or []
        counted = reply.usage.completion_tokens if reply.usage and len(choices) == 1 else None

        def rollout(choice: Choice) -> Rollout:
            text, cut = reply_text(choice, opens_thinking), choice.finish_reason == "length"
            if not (k := request.top_logprobs):
                return Rollout([], np.empty(0, np.float32), text, counted or 0, cut)
            entries = choice.entries()
            entropy = token_entropy(top_rows(entries, k) * scale, k)
            return Rollout(token_texts(entries), entropy, text, max(counted or 0, len(entries)), cut)

        return [rollout(choice) for choice in choices[: request.n]]

    async def _complete(self, request: Request, read: Reader[Completion]) -> Completion:
        reply = await (await self._endpoints()).complete(request, read)
        if request.top_logprobs:
            require_coverage(reply)
        return reply

    async def _read_template(self) -> tuple[int | None, bool]:
        """The length of a short rendered chat, and whether it ends by opening a thinking block."""
        tokenized = await (await self._endpoints()).tokenize(_GREETING, self._switches, spelled=True)
        if tokenized is None:
            return None, False
        ending = "".join((tokenized.token_strs or [])[-4:])
        return len(tokenized.tokens), "<think>" in ending and "</think>" not in ending

    async def _probe(self, request: Request) -> Probe:
        reply = await self._complete(request, partial(read_whole, shape=NamedCompletion))
        return Probe.of((reply.choices or [])[0].entries())

    async def _calibrate(self) -> Calibration:
        model = (await self._endpoints()).model
        neutral, cool = [await self._probe(request) for request in PROBE_REQUESTS]
        served_as = [model.id, model.root, self._switches]
        return Calibration(
            is_tempered(neutral, cool), await asyncio.to_thread(label_weights, served_as, neutral)
        )

    async def _describe(self) -> ModelInfo:
        model = (await self._endpoints()).model
        try:
            calibration = await self._calibration()
            logprobs, weights = "tempered" if calibration.tempered else "raw", calibration.weights
        except (LogprobsError, UnscorableQuestionError):  # It can still serve as an agent.
            logprobs, weights = "unusable", None
        identity = {
            "backend": "server",
            "url": self._address.api,
            "model": model.id,
            "checkpoint": model.root or (model.meta or {}).get("size"),
            "weights": weights,
            "logprobs": logprobs,
            "template_tokens": (await self._template())[0],  # Not its text, which may hold today's date.
        }
        name = model.id.rpartition("/")[2].removesuffix(".gguf")
        return ModelInfo(name, model.context, identity | self._switches)


def _reader(request: Request, scale: float) -> Reader[Completion]:
    if (rule := request.early_stop) is None:
        return partial(read_whole, shape=Completion)

    async def read_until_stop(body: AsyncIterable[bytes]) -> Completion:
        watch, k = Watch(rule), request.top_logprobs  # A retry starts again from the first token.
        return await read_stream(body, lambda new: watch.see(token_entropy(unchecked_rows(new) * scale, k)))

    return read_until_stop
