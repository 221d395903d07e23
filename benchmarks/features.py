"""Every other feature at a usual size and at ten times that, through the command line and Python."""

import asyncio
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.canned_server import CannedServer
from benchmarks.harness import Result, run_module
from clarify_env import AsyncClarifyEnv, load_questions
from clarify_env.runs.reader import Run
from clarify_env.runs.rescore import rescore, rescored_settings

cli = partial(run_module, "clarify_env")


def timed(work: Callable[[], object], repeats: int = 1) -> str:
    """The median wall time."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return f"{median(seconds):.2f} s"


def question_file(folder: str, count: int) -> Path:
    """Made-up questions of SuperGPQA's layout and size: about 900 bytes a row."""
    path = Path(folder, f"{count}.jsonl")
    with path.open("w") as file:
        for i in range(count):
            options = [f"Option {letter} of question {i}, in a few more words" for letter in "abcdefghij"]
            row = {"uuid": str(i), "question": f"Question {i}: " + "some words " * 35, "options": options}
            print(json.dumps(row | {"answer": options[1], "answer_letter": "B"}), file=file)
    return path


def at_size(folder: str, url: str, episodes: int) -> Iterator[Result]:
    """Time the features that scale with a run, on rollouts of 600 tokens from a server with no latency."""
    questions, out = question_file(folder, episodes), Path(folder, f"run-{episodes}")
    cache = Path(folder, f"cache-{episodes}")
    run = ("run", "--responder", url, "--agent", "placebo", "--questions", questions, "--max-turns", 1)
    run += ("--cache-dir", cache, "--out", out)

    async def look_up() -> None:
        async with AsyncClarifyEnv(url, questions, cache_dir=cache) as env:
            for question in env.questions:
                await env.scorer.baseline(question)

    def rescore_in_python() -> object:
        stored = Run(out)
        return list(rescore(stored, rescored_settings(stored, smoothing_window=17)))

    yield Result(f"`run`, {episodes:,} episodes", timed(lambda: cli(*run)))
    yield Result(f"`run` again, {episodes:,} already done", timed(lambda: cli(*run)))
    yield Result(
        f"`rescore`, {episodes:,} episodes", timed(lambda: cli("rescore", out, "--smoothing-window", 17))
    )
    yield Result(f"`rescore()` in Python, {episodes:,} episodes", timed(rescore_in_python))
    yield Result(f"{episodes:,} cached baselines, with their peaks", timed(lambda: asyncio.run(look_up())))


def measure() -> list[Result]:
    """Wall times. These have no peer; what matters is that they grow no faster than their input."""
    results = [Result("`--help`", timed(lambda: cli("--help"), repeats=5), "0.5 s")]
    with tempfile.TemporaryDirectory() as folder, CannedServer(lengths=(600, 601)) as server:
        for count in (26_000, 260_000):
            load = partial(load_questions, question_file(folder, count))
            results.append(Result(f"`load_questions`, {count:,} rows", timed(load)))
        for episodes in (100, 1000):
            results += at_size(folder, server.url, episodes)
    return results
