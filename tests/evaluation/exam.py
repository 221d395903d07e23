"""A responder whose answers and lengths are planted, and the questions that it is asked."""

import re

import numpy as np

from clarify_env import Question
from clarify_env.evaluation import Benchmark, Candidate, evaluate
from clarify_env.rollout import Rollout
from tests.support.scripted import ScriptedResponder


def exam(size=40, name="exam", split="all"):
    questions = [Question(f"{name} item {i}?", ("yes", "no"), "A", str(i)) for i in range(size)]
    return Benchmark(name, questions, split)


class Examinee(ScriptedResponder):
    """Item i takes 100 + i tokens and is right unless i is a multiple of 4.

    `brief` halves the tokens, `careless` makes every answer wrong, and `golden` makes every one right.
    Entropy is 1 for 20 tokens, and then 0.1, or 0.2 on the benchmark called `hot`.
    """

    def _rollout(self, request, seed):
        prompt = request.messages[0]["content"]
        if self.reply and (text := self.reply(request)):
            return Rollout([], np.empty(0, np.float32), text, 7, False)
        item = int(re.search(r"item (\d+)|$", prompt)[1] or 0)
        length = (100 + item) // (2 if "brief" in prompt else 1)
        right = "golden" in prompt or (item % 4 and "careless" not in prompt)
        entropy = np.where(np.arange(length) < 20, 1, 0.2 if "hot" in prompt else 0.1).astype(np.float32)
        stop = request.early_stop and request.early_stop.length_at_stop(entropy)
        kept = min(stop or length, request.max_tokens)
        text = f"Answer: {'A' if right else 'B'}"
        return Rollout(["hm "] * kept, entropy[:kept], text, kept, kept < length)


async def measure(folder, methods, responder=None, benchmarks=None, parameters=None, **options):
    candidate = Candidate(responder or Examinee(), parameters=parameters)
    report, _ = await evaluate([candidate], benchmarks or [exam()], methods, out=folder, **options)
    return report


def rows(report, table="results"):
    [found] = [t for t in report.tables if t.name == table]
    return {row["method"]: row for row in found.rows}
