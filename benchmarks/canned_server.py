"""A loopback server with fixed latency and slots, which repeats one reply so that it costs little CPU."""

import asyncio
import time
from dataclasses import dataclass, field

import msgspec
from aiohttp import web

from tests.support.server import MockServer


@dataclass
class CannedServer(MockServer):
    """Replies in vLLM's layout. `served` holds when each request took and left its slot."""

    context: int = 40_000
    served: list[tuple[float, float]] = field(default_factory=list)
    _replies: dict[tuple[int, int], bytes] = field(default_factory=dict)

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        if body.get("n", 1) == 1:  # The client's probes.
            return await super()._chat(request)
        if (key := (body["n"], body["top_logprobs"])) not in self._replies:
            completion = self._completion(body)
            for choice in completion["choices"]:
                for entry in choice["logprobs"]["content"]:
                    for alternative in entry["top_logprobs"]:
                        alternative["bytes"] = list(alternative["token"].encode())
            self._replies[key] = msgspec.json.encode(completion)
        async with self._slots:
            start = time.perf_counter()
            await asyncio.sleep(self.latency)
            self.served.append((start, time.perf_counter()))
        return web.Response(body=self._replies[key], content_type="application/json")
