"""A responder whose entropy is scripted by words in the prompt."""

import asyncio

import numpy as np

from clarify_env.responders import ModelInfo, Responder
from clarify_env.rollout import Rollout

LENGTH = 200
# The early peak's position and height, and the late peak's height, for prompts that hold each word.
SHAPES = {"helpful": (30, 0.6, 0.8), "leaky": (30, 0.9, 0.1), "confusing": (80, 1.4, 0.8), "": (60, 1.0, 0.8)}


def curve(position, early, late, length=LENGTH):
    steps = np.arange(1, length + 1)
    return early * np.exp(-(((steps - position) / 12) ** 2)) + late * np.exp(-(((steps - 175) / 12) ** 2))


class ScriptedResponder(Responder):
    """`helpful` qualifies, `leaky` fails only the late test, and anything else fails the early one.

    With `noise`, each rollout's peaks are moved by its seed. `reply` gives the text for a request.
    """

    def __init__(self, noise=0.0, context=None, identity="scripted", reply=None):
        self.noise, self.context, self.identity, self.reply = noise, context, identity, reply
        self.requests = []
        self.failures = []
        self.waits_for_company = False  # Whether a request is held until a second one is in flight.
        self.in_flight = self.most_in_flight = 0

    @property
    def drawn(self):
        return sum(request.n for request in self.requests)

    async def describe(self):
        return ModelInfo("scripted", self.context, {"backend": self.identity, "noise": self.noise})

    async def count_tokens(self, messages):
        return sum(len(message["content"].split()) for message in messages)

    async def sample(self, request):
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(0.001)
            while self.waits_for_company and self.most_in_flight < 2:  # noqa: ASYNC110
                await asyncio.sleep(0.001)
        finally:
            self.in_flight -= 1
        if self.failures and (failure := self.failures.pop(0)):
            raise failure
        self.requests.append(request)
        return [self._rollout(request, request.seed + i) for i in range(request.n)]

    def _rollout(self, request, seed):
        prompt = request.messages[-1]["content"]
        shape = next(shape for word, shape in SHAPES.items() if word in prompt)
        shape = np.abs(shape + self.noise * np.random.default_rng(seed).normal(0, (20, 0.3, 0.3)))
        length = min(LENGTH, request.max_tokens)
        tokens = [f"t{i} " for i in range(1, length + 1)]
        text = self.reply(request) if self.reply else "".join(tokens)
        return Rollout(tokens, curve(*shape, length).astype(np.float32), text, length, length < LENGTH)
