"""The responder interface over a server's endpoints."""

from collections.abc import AsyncIterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clarify_env.chat import Message
from clarify_env.concurrency import Once, for_each
from clarify_env.early_stop import Watch
from clarify_env.entropy import token_entropy
from clarify_env.errors import UnscorableQuestionError
from clarify_env.responders.base import ModelInfo, Request, Responder
from clarify_env.responders.server.address import Address, read_key
from clarify_env.responders.server.calibration import PROBE_REQUESTS
from clarify_env.responders.server.connection import Connection, Reader, read_whole
from clarify_env.responders.server.failures import RefusedError
from clarify_env.responders.server.guard import Guard, model_changed
from clarify_env.responders.server.logprobs import top_rows, unchecked_rows
from clarify_env.responders.server.stream import read_stream
from clarify_env.responders.server.survey import Survey
from clarify_env.responders.server.template import GREETING
from clarify_env.responders.server.text import reply_text, token_texts
from clarify_env.responders.server.weights import Labels
from clarify_env.responders.server.wire import Choice, Completion
from clarify_env.rollout import Rollout
from clarify_env.settings import ModelOptions

_OPENING_TOKENS = 32


class ServerResponder(Responder):
    """A model behind `URL` or `URL#MODEL`. At most `concurrency` requests for rollouts are in flight."""

    def __init__(self, url: str, options: ModelOptions) -> None:
        self.options = options
        self._address = address = Address.parse(url, read_key(options.api_key_env))
        self._switches = options.template_switches()
        self._connection, labels = Connection(address, options), Labels()
        self._survey = Survey(self._connection, address, options, labels)
        self._endpoints = self._survey.endpoints
        self._guard = Guard(self._connection, address, options, labels)
        self._described: ModelInfo | None = None
        self._gives_one_seed = Once(self._try_for_one_seed)

    async def describe(self) -> ModelInfo:
        self._described = await self._survey.info()
        return self._described

    async def count_tokens(self, messages: Sequence[Message]) -> int | None:
        tokenized = await (await self._endpoints()).tokenize(messages, self._switches)
        return len(tokenized.tokens) if tokenized else None

    async def sample(self, request: Request) -> list[Rollout]:
        if request.temperature == 0 and request.n > 1:  # All are alike, and vLLM refuses to draw several.
            return await self.sample(replace(request, n=1)) * request.n
        if self._guard.alarmed:  # Rollouts would be paid for and dropped, until the first model is back.
            await self._guard.confirm(self._described)
        try:
            rollouts = await self._draw_or_blame_chat(request, await self._scale(request))
        except UnscorableQuestionError:  # A run records this too, so it must be the same model's.
            await self._guard.confirm(self._described)
            raise
        await self._guard.confirm(self._described)
        return rollouts

    async def idle_switches(self) -> list[str]:
        """The template switches that were set but leave the prompt unchanged, where the server shows it."""
        endpoints = await self._endpoints()
        as_set = await endpoints.tokenize(GREETING, self._switches)
        idle = []
        for name, value in self._switches.items():
            other = not value if isinstance(value, bool) else "low" if value == "high" else "high"
            if as_set and as_set == await endpoints.tokenize(GREETING, self._switches | {name: other}):
                idle.append(name)
        return idle

    async def aclose(self) -> None:
        await self._connection.aclose()
        await self._guard.aclose()

    async def _scale(self, request: Request) -> float:
        if not request.top_logprobs:
            return 1.0
        calibration, described = await self._survey.calibration(), await self.describe()
        if described.identity["weights"] is None:  # It had no logprobs then, so its weights went unseen.
            raise model_changed(self._address, "logprobs")
        return calibration.scale(request.temperature)

    async def _draw_or_blame_chat(self, request: Request, scale: float) -> list[Rollout]:
        """A refusal, such as a content policy's, is this chat's alone if a greeting passes in its place."""
        try:
            return await self._draw(request, scale)
        except RefusedError as refusal:
            if refusal.status not in (400, 422):
                raise
            await self._draw(replace(request, messages=GREETING, n=1), scale)
            raise UnscorableQuestionError(str(refusal)) from None

    async def _draw(self, request: Request, scale: float) -> list[Rollout]:
        """Draw rollouts in as few requests as the server allows."""
        # Without logprobs, only a reply of its own tells a rollout's length. Hanging up ends all of a reply.
        apart = not request.top_logprobs or request.early_stop
        size = 1 if apart else (await self._endpoints()).most_choices or request.n
        parts: dict[int, list[Rollout]] = {}

        async def draw_part(start: int) -> None:
            part = replace(request, n=min(size, request.n - start), seed=request.seed + start)
            rollouts = await self._draw_once(part, scale)
            if len(rollouts) > 1 and _open_alike(rollouts) and await self._gives_one_seed():
                del rollouts[1:]
            if missing := part.n - len(rollouts):  # The server has just shown its limit on n.
                rollouts += await self._draw(replace(part, n=missing, seed=part.seed + len(rollouts)), scale)
            parts[start] = rollouts

        starts = range(0, request.n, size)
        await for_each(starts, draw_part, at_once=len(starts))
        return [rollout for start in starts for rollout in parts[start]]

    async def _try_for_one_seed(self) -> bool:
        """Whether choices open alike even where a model has a free hand, and so share their seed."""
        request = replace(PROBE_REQUESTS[0], n=4, max_tokens=_OPENING_TOKENS)
        if alike := _open_alike(await self._draw_once(request, 1.0)):
            (await self._endpoints()).ask_singly()
        return alike

    async def _draw_once(self, request: Request, scale: float) -> list[Rollout]:
        opens_thinking = (await self._survey.template()).opens_thinking
        reply = await (await self._endpoints()).complete(request, _reader(request, scale))
        choices = reply.choices or []
        counted = reply.usage.completion_tokens if reply.usage and len(choices) == 1 else None
        read = reply.usage.prompt_tokens if reply.usage else None

        def rollout(choice: Choice) -> Rollout:
            text, cut = reply_text(choice, opens_thinking), choice.finish_reason == "length"
            if not (k := request.top_logprobs):
                return Rollout([], np.empty(0, np.float32), text, counted or 0, cut, read)
            entries = choice.entries()
            entropy = token_entropy(top_rows(entries, k) * scale, k)
            return Rollout(token_texts(entries), entropy, text, max(counted or 0, len(entries)), cut, read)

        return [rollout(choice) for choice in choices[: request.n]]


def _open_alike(rollouts: Sequence[Rollout]) -> bool:
    """Only openings are compared, because batching noise in the end parts rollouts of one seed."""
    return len({tuple(rollout.tokens[:_OPENING_TOKENS]) for rollout in rollouts}) == 1


def _reader(request: Request, scale: float) -> Reader[Completion]:
    if (rule := request.early_stop) is None:
        return partial(read_whole, shape=Completion)

    async def read_until_stop(body: AsyncIterable[bytes]) -> Completion:
        watch, k = Watch(rule), request.top_logprobs  # A retry starts again from the first token.
        return await read_stream(body, lambda new: watch.see(token_entropy(unchecked_rows(new) * scale, k)))

    return read_until_stop
