"""The responder interface over an engine."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clarify_env.chat import Message
from clarify_env.entropy import token_entropy
from clarify_env.responders.base import ModelInfo, Request, Responder
from clarify_env.responders.hf.engine import Engine, shared_engine
from clarify_env.responders.hf.job import Job
from clarify_env.responders.tokenizer import ChatFormat
from clarify_env.rollout import Rollout
from clarify_env.settings import ModelOptions


class TransformersResponder(Responder):
    """A model from the Hugging Face Hub or a folder. At most `concurrency` rollouts run together."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        self._name = name
        self._options = options
        self._loaded: tuple[Engine, ChatFormat] | None = None
        self._loading = asyncio.Lock()

    async def describe(self) -> ModelInfo:
        engine, chat = await self._load()
        identity = {
            "backend": "hf",
            "checkpoint": engine.fingerprint,
            "dtype": engine.dtype,
            "template": chat.render([{"role": "user", "content": ""}]),  # Holds the date, for some models.
        }
        return ModelInfo(Path(self._name).name, engine.context, identity | self._options.template_switches())

    async def count_tokens(self, messages: Sequence[Message]) -> int:
        _, chat = await self._load()
        return len(chat.encode(messages))

    async def sample(self, request: Request) -> list[Rollout]:
        engine, chat = await self._load()
        prompt, most = chat.prompt_for(request), self._options.concurrency
        jobs = [
            Job(prompt, replace(request, n=min(most, request.n - i), seed=request.seed + i), engine.stop_ids)
            for i in range(0, request.n, most)
        ]
        for job in jobs:
            engine.submit(job)
        await asyncio.gather(*(asyncio.wrap_future(job.done) for job in jobs))
        k = request.top_logprobs
        return [
            chat.rollout(prompt, ids, token_entropy(np.stack(top), k) if k else None, cut=not job.stopped(i))
            for job in jobs
            for i, (ids, top) in enumerate(zip(job.ids, job.top_logits, strict=True))
        ]

    def requests_to_fill(self, n: int) -> int:
        return 2 * max(1, self._options.concurrency // n)  # Twice, as rollouts that end leave room.

    async def aclose(self) -> None:
        self._loaded = None

    async def _load(self) -> tuple[Engine, ChatFormat]:
        async with self._loading:
            if self._loaded is None:
                engine = await asyncio.to_thread(shared_engine, self._name, self._options)
                self._loaded = engine, ChatFormat(engine.tokenizer, self._options, engine.context)
            return self._loaded
