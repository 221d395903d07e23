"""The responder interface over an engine."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from clarify_env.chat import Message
from clarify_env.concurrency import Once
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
        self.options = options
        self._load = Once(self._load_in_background)

    async def describe(self) -> ModelInfo:
        engine, chat = await self._load()
        return chat.model_info(self._name, "hf", engine.fingerprint, engine.dtype)

    async def count_tokens(self, messages: Sequence[Message]) -> int:
        _, chat = await self._load()
        return len(chat.encode(messages))

    async def sample(self, request: Request) -> list[Rollout]:
        engine, chat = await self._load()
        prompt, most = chat.prompt_for(request), self.options.concurrency
        jobs = [
            Job(prompt, replace(request, n=min(most, request.n - i), seed=request.seed + i), engine.stop_ids)
            for i in range(0, request.n, most)
        ]
        for job in jobs:
            engine.submit(job)
        await asyncio.gather(*(asyncio.wrap_future(job.done) for job in jobs))
        k = request.top_logprobs
        return [
            chat.rollout(
                prompt, ids, token_entropy(job.top_logits(i), k) if k else None, cut=not job.stopped(i)
            )
            for job in jobs
            for i, ids in enumerate(job.ids)
        ]

    def requests_to_fill(self, n: int) -> int:
        return 2 * max(1, self.options.concurrency // n)  # Twice, as rollouts that end leave room.

    async def aclose(self) -> None:
        self._load = Once(self._load_in_background)

    async def _load_in_background(self) -> tuple[Engine, ChatFormat]:
        engine = await asyncio.to_thread(shared_engine, self._name, self.options)
        return engine, ChatFormat(engine.tokenizer, self.options, engine.context)
