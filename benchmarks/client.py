"""Client CPU for one step of 16 rollouts of 2,400 tokens, against the `openai` package and NumPy."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.harness import Result, in_turn, run_module

ROLLOUTS, TOKENS, STEPS = 16, 2400, 3


def ours(url: str) -> Callable[[], object]:
    """The whole of `env.step()`: request, entropy, peaks, verdict and feedback."""
    from clarify_env import ClarifyEnv

    env = ClarifyEnv(url, ["Why?"])

    def step() -> object:
        env.reset()
        return env.step("Clarification: why means how.")

    return step


def openai_and_numpy(url: str) -> Callable[[], object]:
    """The request and the entropy alone."""
    import numpy as np
    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="unused")

    def step() -> object:
        reply = client.chat.completions.create(
            model="mock-model",
            messages=[{"role": "user", "content": "Why?"}],
            n=ROLLOUTS,
            temperature=0.7,
            max_tokens=TOKENS + 1,
            logprobs=True,
            top_logprobs=5,
        )
        entropies = []
        for choice in reply.choices:
            weights = np.exp(
                [[top.logprob for top in token.top_logprobs] for token in choice.logprobs.content]
            )
            weights /= weights.sum(axis=1, keepdims=True)
            entropies.append(-(weights * np.log(weights)).sum(axis=1))
        return entropies

    return step


def measure() -> list[Result]:
    """Run each client in a process of its own, so that its CPU time and peak memory are its alone."""
    from benchmarks.canned_server import CannedServer

    megabytes = {}
    with CannedServer(lengths=(TOKENS, TOKENS + 1)) as server:

        def seconds(client: str) -> float:
            cpu, megabytes[client] = map(float, run_module("benchmarks.client", client, server.url).split())
            return cpu

        cpu = in_turn(
            {name: lambda name=name: seconds(name) for name in ("ours", "openai_and_numpy")}, repeats=2
        )
    mine, theirs = cpu.values()
    return [
        Result(
            "Client CPU a step", f"{theirs / mine:.1f}x less ({mine:.3f} s against {theirs:.2f} s)", "20x"
        ),
        Result("Client's peak memory", "{:.0f} MB against {:.0f} MB".format(*megabytes.values()), "150 MB"),
    ]


if __name__ == "__main__":
    step = globals()[sys.argv[1]](sys.argv[2])
    step()  # Connects, and for us samples the baseline.
    times = []
    for _ in range(STEPS):
        start = time.process_time()
        step()
        times.append(time.process_time() - start)
    # Linux only. getrusage() would include the memory of the parent that forked us.
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    print(median(times), int(peak.split()[1]) * 1024 / 1e6)
