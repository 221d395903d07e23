"""What a server shows of its model, which together is the model's identity."""

import asyncio
from functools import partial

from clarify_env.concurrency import Once, map_in_order
from clarify_env.errors import LogprobsError, UnscorableQuestionError
from clarify_env.responders.base import ModelInfo, Request
from clarify_env.responders.server.address import Address
from clarify_env.responders.server.calibration import (
    COOL_REQUEST,
    PROBE_REQUESTS,
    Calibration,
    Probe,
    is_tempered,
)
from clarify_env.responders.server.connection import Connection, read_whole
from clarify_env.responders.server.endpoints import Endpoints
from clarify_env.responders.server.template import GREETING, Template
from clarify_env.responders.server.weights import Labels, Sighting, local_files
from clarify_env.responders.server.wire import NamedCompletion
from clarify_env.settings import ModelOptions

_TRIES = 3


class Survey:
    """One look at a server. Each part is asked for once, when it is first needed."""

    def __init__(
        self, connection: Connection, address: Address, options: ModelOptions, labels: Labels
    ) -> None:
        self._address = address
        self._switches = options.template_switches()
        self._labels = labels
        self.endpoints = Once(lambda: Endpoints.discover(connection, address, options))
        self.template = Once(self._read_template)
        self.calibration = Once(self._calibrate)
        self.info = Once(self._describe)

    async def sight(self) -> Sighting:
        """Probe the weights afresh."""
        checkpoint = self._address.is_local and await (await self.endpoints()).checkpoint()
        probes = await map_in_order(PROBE_REQUESTS, self._probe, len(PROBE_REQUESTS))
        files = await asyncio.to_thread(local_files, checkpoint) if checkpoint else None
        return Sighting(probes, files, (await self.template()).dated)

    async def _read_template(self) -> Template:
        return Template.of(await (await self.endpoints()).tokenize(GREETING, self._switches, spelled=True))

    async def _probe(self, request: Request) -> Probe:
        reply = await (await self.endpoints()).complete(request, partial(read_whole, shape=NamedCompletion))
        return Probe.of((reply.choices or [])[0].entries())

    async def _calibrate(self) -> Calibration:
        model, template = (await self.endpoints()).model, await self.template()
        cool = await self._probe(COOL_REQUEST)  # Alone, so that one request learns what the server refuses.
        served_as = [model.id, model.root, template.fingerprint, self._switches]
        label, tries = None, 0
        while label is None:
            sighting, tries = await self.sight(), tries + 1
            label = await asyncio.to_thread(self._labels.label, served_as, sighting, tries == _TRIES)
        return Calibration(is_tempered(sighting.probes[0], cool), label)

    async def _describe(self) -> ModelInfo:
        model = (await self.endpoints()).model
        try:
            calibration = await self.calibration()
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
            "template": (await self.template()).fingerprint,
        }
        name = model.id.rpartition("/")[2].removesuffix(".gguf")
        return ModelInfo(name, model.context, identity | self._switches)
