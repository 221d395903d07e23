"""A mock OpenAI-compatible server on loopback, with the habits of vLLM and switchable faults.

    with MockServer(fault_rate=0.2) as server:
        env = ClarifyEnv(responder=server.url, ...)

It runs on its own thread, so sync and async tests use it alike. Fields can be changed while it runs.
A rollout depends only on `weights`, the messages and its seed.
"""

import asyncio
import random
import threading
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
from aiohttp import web

from clarify_env.chat import user
from clarify_env.responders import Request, open_responder

WORDS = [" so", " the", " page", " fault", " is", " maybe", " wait", " then", " two", " but", " or", " it"]
ENDING = ["\nAnswer:", " B", "<|im_end|>"]
FAULTS = ("429", "500", "drop", "stall", "cut")
REQUEST = Request([user("What is PF?")], n=4, temperature=0.7, max_tokens=200, seed=100, top_logprobs=5)


@dataclass
class MockServer:
    models: tuple[str, ...] = ("mock-model",)
    weights: int = 0
    drift: float = 0.0  # on logits, as a light fine-tune causes
    checkpoint: str | None = None  # the path that it says it loaded
    preamble: str = "<|im_start|>user"  # of its chat template
    context: int = 4096
    lengths: tuple[int, int] = (40, 80)  # of a rollout, in tokens
    reply: Callable | None = None  # messages -> the text to say, or None for the usual babble
    key: str | None = None
    port: int = 0

    tempered: bool = False
    noise: float = 0.0  # on logits, as batching causes
    tokenizes: bool = True
    most_choices: int | None = None  # more is a 400
    ignores_n: bool = False
    one_seed: bool = False  # for all n choices
    most_logprobs: int = 20
    unknown_fields: tuple[str, ...] = ()  # each is a 400
    tamper: Callable | None = None  # edits each whole chat reply in place
    tamper_stream: Callable | None = None  # edits the list of a streamed reply's chunks in place
    chunk_tokens: int = 1

    latency: float = 0.0
    token_seconds: float = 0.0  # between the chunks of a stream
    slots: int = 1024  # requests served at once
    faults: list[str] = field(default_factory=list)  # for the next chat requests: of FAULTS, or a status
    fault_rate: float = 0.0  # of a random one of FAULTS; a stall lasts until the client hangs up
    retry_after: str = "0"

    requests: list[dict] = field(default_factory=list)  # every chat request's body
    faults_served: Counter = field(default_factory=Counter)
    chunks_streamed: int = 0
    in_flight: int = 0
    peak_in_flight: int = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        self._random = random.Random(0)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def generate(self, messages, seed, temperature):
        """A whole rollout: its tokens, the raw logits of each position, and which of them was sampled."""
        prompt = [self.weights, zlib.crc32(msgspec.json.encode(messages))]
        rng = np.random.default_rng([*prompt, seed if temperature else 0, 1])
        scripted = self.reply and self.reply(messages)
        length = len(scripted.split(" ")) + 1 if scripted is not None else int(rng.integers(*self.lengths))
        logits = rng.normal(size=(length, len(WORDS))) * rng.uniform(0.5, 4, size=(length, 1))
        logits[0] = 3 * np.random.default_rng(prompt).normal(size=len(WORDS))  # It follows the prompt alone.
        if self.drift:
            logits += np.random.default_rng([*prompt, 2]).normal(0, self.drift, logits.shape)
        sampled = (logits + temperature * rng.gumbel(size=logits.shape)).argmax(axis=1)
        if scripted is None:
            return ([WORDS[i] for i in sampled[: -len(ENDING)]] + ENDING)[-length:], logits, sampled
        first, *rest = scripted.split(" ")
        return [first, *(" " + word for word in rest), ENDING[-1]], logits, sampled

    async def _start(self):
        app = web.Application(middlewares=[self._authorize], client_max_size=2**26)
        app.router.add_get("/v1/models", self._list_models)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_post("/tokenize", self._tokenize)
        self._slots = asyncio.Semaphore(self.slots)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]

    @web.middleware
    async def _authorize(self, request, handler):
        given = request.headers.get("Authorization")
        if self.key and given != f"Bearer {self.key}":
            return _error(401, f"Incorrect API key: {given}")
        if (
            not request.path.endswith("completions")
            and self.fault_rate
            and self._random.random() < self.fault_rate
        ):
            return await self._fail(request, {}, self._random.choice(FAULTS))
        return await handler(request)

    async def _list_models(self, _):
        created = random.getrandbits(30)
        card = {"created": created, "root": self.checkpoint, "max_model_len": self.context}
        listed = [{"id": name, **card} for name in self.models]
        return _json({"data": listed})

    async def _tokenize(self, request):
        if not self.tokenizes:
            return _error(404, "Not Found")
        body = await request.json()
        # Like gpt-oss's, the template has a use for reasoning effort and none for thinking.
        token = len(body.get("chat_template_kwargs", {}).get("reasoning_effort", ""))
        tokenized = {"count": _prompt_tokens(body), "tokens": [token] * _prompt_tokens(body)}
        if body.get("return_token_strs"):
            tokenized["token_strs"] = [self.preamble.replace(" ", "\u0120"), body["messages"][-1]["content"]]
        return _json(tokenized)

    async def _chat(self, request):
        body = await request.json()
        self.requests.append(body)
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            if self.faults:
                return await self._fail(request, body, self.faults.pop(0))
            if self._random.random() < self.fault_rate:
                return await self._fail(request, body, self._random.choice(FAULTS))
            if (refusal := self._refusal(body)) is not None:
                return refusal
            async with self._slots:
                await asyncio.sleep(self.latency)
                if body.get("stream"):
                    return await self._stream(request, self._chunks(body))
            return _json(self._completion(body))
        finally:
            self.in_flight -= 1

    async def _fail(self, request, body, fault):
        self.faults_served[fault] += 1
        if fault.isdigit():
            echo = f"Cannot serve {request.headers.get('Authorization', 'you')} now"
            return _error(int(fault), echo, {"Retry-After": self.retry_after})
        if fault == "cut" and body.get("stream"):  # It ends in good order, as through a proxy.
            return await self._stream(request, self._chunks(body)[:3])
        response = web.StreamResponse(headers={"Content-Length": "1000"})
        if fault == "stall":
            await asyncio.Event().wait()
        if fault == "cut":
            await response.prepare(request)
            await response.write(b'{"choices": [{"index": 0, "mess')
        request.transport.close()
        return response

    def _refusal(self, body):
        n = body.get("n", 1)
        if body.get("model") not in self.models:
            return _error(404, f"The model `{body.get('model')}` does not exist.")
        for name in {*body, *body.get("stream_options", ())} & set(self.unknown_fields):
            return _error(400, f"Unrecognized request argument supplied: {name}")
        if n > (self.most_choices or n):
            return _error(400, f"n must be at most {self.most_choices}.")
        if n > 1 and body["temperature"] == 0:
            return _error(400, "n must be 1 when using greedy sampling.")
        if body.get("top_logprobs", 0) > self.most_logprobs:
            return _error(
                400, f"Requested sample logprobs are greater than max allowed: {self.most_logprobs}"
            )
        if _prompt_tokens(body) + _cap(body) > self.context:
            return _error(400, f"This model's maximum context length is {self.context} tokens.")
        return None

    def _completion(self, body):
        drawn = [self._choice(body, i) for i in range(1 if self.ignores_n else body.get("n", 1))]
        usage = {"prompt_tokens": _prompt_tokens(body), "completion_tokens": sum(size for _, size in drawn)}
        completion = {"model": body["model"], "choices": [choice for choice, _ in drawn], "usage": usage}
        if self.tamper:
            self.tamper(completion)
        return completion

    async def _stream(self, request, chunks):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        with suppress(ConnectionError):
            for chunk in chunks:
                await response.write(b"data: %b\n\n" % msgspec.json.encode(chunk))
                self.chunks_streamed += 1
                await asyncio.sleep(self.token_seconds)
            await response.write(b"data: [DONE]\n\n")
        return response

    def _chunks(self, body):
        choice, length = self._choice(body, 0)
        options, entries = body.get("stream_options", {}), choice["logprobs"]["content"]
        chunks = [{"choices": [{"delta": {"role": "assistant", "content": ""}}]}]
        for start in range(0, length, self.chunk_tokens):
            listed = entries[start : start + self.chunk_tokens]
            text = "".join(entry["token"] for entry in listed).removesuffix(ENDING[-1])
            chunks.append({"choices": [{"delta": {"content": text}, "logprobs": {"content": listed}}]})
            if options.get("continuous_usage_stats"):
                chunks[-1]["usage"] = {"completion_tokens": start + len(listed)}
        chunks[-1]["choices"][0]["finish_reason"] = choice["finish_reason"]
        if options.get("include_usage"):
            usage = {"prompt_tokens": _prompt_tokens(body), "completion_tokens": length}
            chunks.append({"choices": [], "usage": usage})
        if self.tamper_stream:
            self.tamper_stream(chunks)
        return chunks

    def _choice(self, body, index):
        temperature = body["temperature"]
        seed = body.get("seed", 0) + (0 if self.one_seed else index)
        whole, logits, sampled = self.generate(body["messages"], seed, temperature)
        tokens = whole[: _cap(body)]
        choice = {
            "index": index,
            "message": {"role": "assistant", "content": "".join(tokens).removesuffix(ENDING[-1])},
            "finish_reason": "stop" if tokens == whole else "length",
            "logprobs": None,
        }
        if body.get("logprobs"):
            if self.noise:
                logits = logits + np.random.default_rng(len(self.requests)).normal(
                    0, self.noise, logits.shape
                )
            if self.tempered and temperature:
                logits = logits / temperature
            rows = (logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)).tolist()
            listed = zip(tokens, rows, sampled.tolist(), strict=False)
            choice["logprobs"] = {"content": [_entry(*item, body["top_logprobs"]) for item in listed]}
        return choice, len(tokens)


async def sample(server, options=None, **changes):
    """The rollouts of `REQUEST`, with these changes, through a new responder."""
    async with open_responder(server.url, options) as responder:
        return await responder.sample(replace(REQUEST, **changes))


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():  # noqa: ASYNC110  (the server is on another thread)
            await asyncio.sleep(0.005)


async def describe(server, options=None):
    async with open_responder(server.url, options) as responder:
        return await responder.describe()


def _entry(token, row, sampled, k):
    """As in vLLM, the sampled token comes first, even if that pushes out the k-th best."""
    first = {"token": token, "logprob": row[sampled]}
    others = sorted(zip(row, WORDS, strict=True), reverse=True)
    rest = [{"token": word, "logprob": value} for value, word in others[:k] if word != WORDS[sampled]]
    return {**first, "bytes": list(token.encode()), "top_logprobs": [first, *rest][:k]}


def _prompt_tokens(body):
    return sum(4 + len(message["content"].split()) for message in body["messages"])


def _cap(body):
    return body.get("max_tokens") or body["max_completion_tokens"]


def _json(value, status=200, headers=None):
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def _error(status, message, headers=None):
    return _json({"error": {"message": message, "code": status}}, status, headers)
