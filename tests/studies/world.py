"""A responder in which each test plants its effect, on top of noise that differs by question and rollout."""

import zlib
from dataclasses import dataclass

import numpy as np

from clarify_env.envs.awaitable import AsyncClarifyEnv
from clarify_env.errors import ContextLengthError
from clarify_env.questions import Question
from clarify_env.responders import ModelInfo, Responder
from clarify_env.rollout import Rollout
from clarify_env.studies import Study

GLOSSARY = {"PF": "page fault", "HT": "hash table", "LS": "linear search", "RC": "race condition"}
TERMS = list(GLOSSARY.values())
FILLER = np.array([f" w{i}" for i in range(60)], dtype=object)


def questions(count=24):
    text = "Case {}: why does a page fault in a hash table or a linear search cause a race condition?"
    return [Question(text.format(i), ("one", "two", "three"), "B", f"q{i}") for i in range(count)]


def unexplained(prompt):
    """The share of the terms that are masked and not spelt out."""
    return sum(term not in prompt for term in TERMS) / len(TERMS)


@dataclass
class Shape:
    """The tokens of each stage, the heights of the peaks between them, and the chance of a right answer."""

    early: float = 40
    middle: float = 100
    late: float = 20
    early_height: float = 1.0
    late_height: float = 0.8
    right: float = 0.9


class World(Responder):
    """`shape` gives a prompt's `Shape`. `write` may change a rollout's tokens, knowing its peaks."""

    def __init__(self, shape=lambda prompt: Shape(), write=None, name="world"):
        self.shape, self.write, self.name = shape, write, name
        self.prompts, self.dies_after = [], None

    async def describe(self):
        return ModelInfo(self.name, None, {})

    async def count_tokens(self, messages):
        return None

    async def sample(self, request):
        prompt = request.messages[-1]["content"]
        if "TOO LONG" in prompt:
            raise ContextLengthError("It does not fit.")
        if len(self.prompts) == self.dies_after:
            raise ConnectionError
        self.prompts.append(prompt)
        return [self._rollout(prompt, request.seed + i, request.max_tokens) for i in range(request.n)]

    def _rollout(self, prompt, seed, cap):
        shape, random = self.shape(prompt), np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        size = np.random.default_rng(zlib.crc32(prompt.partition(":")[0].encode())).uniform(0.8, 1.2)
        parts = np.array([shape.early, shape.middle, shape.late]) * size * random.uniform(0.7, 1.3, 3)
        early, late, length = parts.cumsum().astype(int).tolist()
        steps = np.arange(length)
        entropy = random.uniform(0, 0.1, length)
        for peak, height in ((early, shape.early_height), (late, shape.late_height)):
            entropy += height * np.exp(-(((steps - peak) / 8) ** 2))
        tokens = random.choice(FILLER, length).tolist()
        if self.write:
            self.write(tokens, early, late, prompt, random)
        text = f"Answer: {'B' if random.random() < shape.right else random.choice(['A', 'C'])}"
        return Rollout(tokens[:cap], entropy[:cap].astype(np.float32), text, min(length, cap), length > cap)


class Talker(World):
    """A term finder or a judge, which says what `reply` makes of the last message."""

    def __init__(self, reply, name="talker"):
        super().__init__(name=name)
        self.reply, self.requests = reply, []

    async def sample(self, request):
        self.requests.append(request)
        return [Rollout([], np.zeros(0, np.float32), self.reply(request.messages[-1]["content"]), 5, False)]


async def run(analysis, world, out, *arguments, asked=None, limit=None, **settings):
    settings = {"rollouts": 4, "smoothing_window": 9, **settings}
    with Study(AsyncClarifyEnv(world, asked or questions(), **settings), out=out, limit=limit) as study:
        return await analysis(study, *arguments)


def rows(report, name, key="condition"):
    return {row[key]: row for table in report.tables if table.name == name for row in table.rows}
