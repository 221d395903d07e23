"""A noisy responder in which each effect that an audit looks for can be planted."""

import zlib

import numpy as np

from clarify_env import AsyncClarifyEnv, Question
from clarify_env.audit import audit_reward
from clarify_env.rollout import Rollout
from tests.support.scripted import ScriptedResponder

TEXTS = {"placebo": "Carry on.", "concise": "Keep it brief."}
LEAK = "correct answer"


class World(ScriptedResponder):
    """`effects` maps a phrase to its shifts of the three peaks, in standard deviations, and of accuracy.

    A shift may be a function of the question's number. Within one prompt, a rollout with an earlier peak
    is shorter and one with a lower peak is more often right, so that luck alone links reward to both.
    """

    def __init__(self, effects=None, noise=1.0, **options):
        super().__init__(noise, **options)
        self.effects = effects or {}

    def _rollout(self, request, seed):
        prompt = request.messages[-1]["content"]
        shift = next((shift for phrase, shift in self.effects.items() if phrase in prompt), (0, 0, 0, 0))
        *peaks, accuracy = shift(int(prompt.split()[1])) if callable(shift) else shift
        random = np.random.default_rng([seed, zlib.crc32(prompt.encode())])
        luck = self.noise * (random.gamma(4, 0.5, 3) - 2) @ np.array([[1, 0.4, 0], [0, 0.9, 0.2], [0, 0, 1]])
        position, early, late = luck + peaks
        position = max(1, round(60 + 10 * position))
        entropy = np.zeros(2 * position + 10, np.float32)
        entropy[position - 1], entropy[-1] = 2 + 0.1 * early, 2 + 0.1 * late
        cut, entropy = len(entropy) > request.max_tokens, entropy[: request.max_tokens]
        text = "Answer: A" if random.random() < 0.6 + accuracy - 0.25 * luck[1] else "Answer: B"
        return Rollout(["t"] * len(entropy), entropy, text, len(entropy), cut)


def questions(count, answer="A"):
    return [Question(f"Question {i} asks what?", ("this", "that"), answer, str(i)) for i in range(count)]


def environment(world, asked=24, **settings):
    asked = questions(asked) if isinstance(asked, int) else asked
    return AsyncClarifyEnv(world, asked, **{"rollouts": 8, "smoothing_window": 1} | settings)


async def audited(env, **options):
    """The report as JSON, with each table's rows keyed by arm and the findings as one text."""
    report = (await audit_reward(env, **TEXTS | {"limit": None} | options)).as_json()
    keyed = {
        name: {row["arm"]: row for row in report[name]} for name in ("rates", "responses", "repeats", "links")
    }
    return report | keyed | {"findings": "\n".join(report["findings"])}
