"""vLLM in this process. Its asynchronous engine batches the rollouts of concurrent episodes."""

import asyncio
import os
import threading
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from weakref import WeakSet, WeakValueDictionary

# vLLM reads these as it is imported. Its log would otherwise mix with results on standard output.
os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
os.environ.setdefault("VLLM_HOST_IP", "127.0.0.1")
os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")

import numpy as np
from numpy.typing import NDArray
from transformers import AutoTokenizer
from vllm import AsyncEngineArgs, SamplingParams
from vllm.inputs import tokens_input
from vllm.sampling_params import RequestOutputKind
from vllm.utils import random_uuid
from vllm.v1.engine.async_llm import AsyncLLM

from clarify_env.chat import Message
from clarify_env.concurrency import Once, map_in_order
from clarify_env.early_stop import Watch
from clarify_env.entropy import token_entropy
from clarify_env.errors import ClarifyError, LogprobsError, ResponderError
from clarify_env.responders.base import ModelInfo, Request, Responder
from clarify_env.responders.tokenizer import ChatFormat, checkpoint_fingerprint
from clarify_env.rollout import Rollout
from clarify_env.settings import ModelOptions


class _Engine:
    """A loaded model. It takes most of a GPU, so all who name it on one event loop share it."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.users: WeakSet[Responder] = WeakSet()
        self.llm = AsyncLLM.from_engine_args(
            AsyncEngineArgs(
                model=name,
                dtype=options.dtype,
                trust_remote_code=False,
                max_model_len=-1,  # the model's own, or as much of it as memory holds
                generation_config="vllm",
                logprobs_mode="raw_logprobs",
                max_logprobs=-1,
                disable_log_stats=True,
                enforce_eager=os.environ.get("TORCHDYNAMO_DISABLE") == "1",  # or it fails to compile
            )
        )


_engines: WeakValueDictionary[tuple[object, ...], _Engine] = WeakValueDictionary()
_loading = threading.Lock()


class VllmResponder(Responder):
    """A model from the Hugging Face Hub or a folder. At most `concurrency` requests run together."""

    def __init__(self, name: str, options: ModelOptions) -> None:
        self._name = name
        self.options = options
        self._engine: _Engine | None = None
        self._load = Once(self._start_in_background)
        self._slots = asyncio.Semaphore(options.concurrency)

    async def describe(self) -> ModelInfo:
        _, _, info = await self._load()
        return info

    async def count_tokens(self, messages: Sequence[Message]) -> int:
        _, chat, _ = await self._load()
        return len(chat.encode(messages))

    async def sample(self, request: Request) -> list[Rollout]:
        if request.temperature == 0 and request.n > 1:  # vLLM refuses to draw the same rollout twice.
            return await self.sample(replace(request, n=1)) * request.n
        if request.early_stop and request.n > 1:  # Aborting a request ends all its rollouts.
            parts = [replace(request, n=1, seed=request.seed + i) for i in range(request.n)]
            return [rollout for [rollout] in await map_in_order(parts, self.sample, request.n)]
        engine, chat, _ = await self._load()
        prompt, k = chat.prompt_for(request), request.top_logprobs
        try:
            async with self._slots:
                outputs, stop = await _generate(engine, prompt, request)
        except ClarifyError:
            raise
        except Exception as error:
            raise ResponderError(f"vLLM failed to generate: {error.__cause__ or error}") from error
        endings = [output.finish_reason for output in outputs] if stop is None else ["length"]
        if len(outputs) != request.n or not set(endings) <= {"stop", "length"}:
            raise ResponderError(f"vLLM did not finish all {request.n} rollouts. They ended with {endings}.")
        return [
            chat.rollout(
                prompt, output.token_ids[:stop], _entropy(output, k)[:stop] if k else None, ending == "length"
            )
            for output, ending in zip(outputs, endings, strict=True)
        ]

    async def aclose(self) -> None:
        engine, self._engine = self._engine, None
        self._load = Once(self._start_in_background)
        if engine is not None:
            engine.users.discard(self)
            if not engine.users:
                engine.llm.shutdown()

    async def _start_in_background(self) -> tuple[AsyncLLM, ChatFormat, ModelInfo]:
        try:
            return await asyncio.to_thread(self._start, asyncio.get_running_loop())
        except ClarifyError:
            raise
        except Exception as error:
            raise ResponderError(f"vLLM cannot load {self._name}: {error}") from error

    def _start(self, loop: asyncio.AbstractEventLoop) -> tuple[AsyncLLM, ChatFormat, ModelInfo]:
        tokenizer = AutoTokenizer.from_pretrained(self._name, trust_remote_code=False)
        ChatFormat(tokenizer, self.options, None)  # Refuses a template now, not after minutes of loading.
        checkpoint = checkpoint_fingerprint(self._name)
        key = (checkpoint, self.options.dtype, loop)
        with _loading:
            if (engine := _engines.get(key)) is None or not engine.users:
                engine = _engines[key] = _Engine(self._name, self.options)
            engine.users.add(self)
            self._engine = engine
        model = engine.llm.model_config
        chat = ChatFormat(tokenizer, self.options, model.max_model_len)
        return engine.llm, chat, chat.model_info(self._name, "vllm", checkpoint, model.dtype)


async def _generate(engine: AsyncLLM, prompt: list[int], request: Request) -> tuple[list[Any], int | None]:
    """The outputs in seed order, and the length to keep if an early stop ended the only one."""
    watch, seen = request.early_stop and Watch(request.early_stop), 0
    results = engine.generate(tokens_input(prompt), _sampling_params(request), random_uuid())
    async with aclosing(results):  # Closing it early aborts the request.
        async for result in results:
            if watch:
                [output] = result.outputs
                stop, seen = watch.see(_entropy(output, request.top_logprobs, seen)), len(output.token_ids)
                if stop is not None and (seen > stop or not result.finished):
                    return [output], stop
    return sorted(result.outputs, key=lambda output: output.index), None


def _sampling_params(request: Request) -> SamplingParams:
    """The class's own defaults are no top-k, top-p, min-p or penalty, and choice i gets seed + i."""
    return SamplingParams(
        n=request.n,
        temperature=request.temperature,
        max_tokens=request.max_tokens,
        seed=request.seed,
        logprobs=request.top_logprobs or None,
        flat_logprobs=True,
        detokenize=False,
        # Not DELTA, which drops duplicates from flat logprobs whenever it merges two steps.
        output_kind=RequestOutputKind.CUMULATIVE if request.early_stop else RequestOutputKind.FINAL_ONLY,
    )


def _entropy(output: Any, k: int, start: int = 0) -> NDArray[np.float32]:
    """Flat logprobs hold, for each position, the sampled token and then the top k."""
    flat = output.logprobs.logprobs[start * (k + 1) :]
    rows = np.reshape(flat, (len(output.token_ids) - start, k + 1))[:, 1:]
    if not np.isfinite(rows.max(axis=1)).all():
        raise LogprobsError("The model's logprobs are not finite. It may overflow: try another dtype.")
    return token_entropy(rows, k)
