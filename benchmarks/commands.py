"""The commands that sample, at a usual size and at ten times that. The client's own cost is what counts."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.canned_server import CannedServer
from benchmarks.features import question_file
from benchmarks.harness import Result

# Each command with its usual number of questions.
COMMANDS = {
    "clarify --agent {url}": 1000,
    "eval --responder {url} --agent {url} --split all": 200,
    "audit --responder {url}": 30,
    "study trajectories --responder {url} --terms terms.txt": 30,
    "study enrichment --responder {url}": 30,
}


def cost(folder: str, *arguments: object) -> str:
    """The CPU time and peak memory of `python ARGUMENTS`, which leave the mock server's work out."""
    command, quiet = [sys.executable, *map(str, arguments)], subprocess.DEVNULL
    environment = os.environ | {"PYTHONPATH": str(Path.cwd()), "CLARIFY_CACHE_DIR": folder}
    process = psutil.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    peak = 0
    # The kernel's own peak starts from that of the parent, which holds the server.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if ended[1]:
        raise RuntimeError(f"{command} failed")
    return f"{ended[2].ru_utime + ended[2].ru_stime:.1f} s, {peak / 1e6:.0f} MB"


def first_and_again(name: str, questions: int, *arguments: object) -> Iterator[Result]:
    """A cold command, and the same one repeated."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "terms.txt").write_text("some words\n")
        source = question_file(folder, questions)
        for which in ("", ", repeated")[: 1 if name == "clarify" else 2]:
            yield Result(f"`{name}`, {questions:,} questions{which}", cost(folder, *arguments, source))


def measure() -> list[Result]:
    """Responses are 300 tokens long, from a server with no latency."""
    results: list[Result] = []
    with CannedServer(lengths=(300, 301)) as server:
        for command, usual in COMMANDS.items():
            for size in (usual, 10 * usual):
                arguments = ["-m", "clarify_env", *command.format(url=server.url).split(), "--limit", size]
                results += first_and_again(command.split(" --")[0], size, *arguments, "--questions")
        for size in (128, 1280):
            results += first_and_again("train", size, "-m", "benchmarks.commands", server.url)
    return results


def prepare_training(url: str, questions: str) -> None:
    """What `train` does before it starts a trainer."""
    from clarify_env.cli.output import progress
    from clarify_recipes import preparation
    from clarify_recipes.loading import load_recipe
    from clarify_recipes.reporter import Reporter

    sources = {"responders": [{"model": url}], "questions": [{"source": questions, "split": "all"}]}
    recipe, reporter = load_recipe("local", sources.items()), Reporter(print, progress)
    names = [asyncio.run(preparation.check_responder(recipe, recipe.responders[0], reporter))]
    rows, chat = preparation.choose_rows(recipe), preparation.load_policy_chat(recipe)
    asyncio.run(preparation.prepare(recipe, rows, names, chat, reporter))


if __name__ == "__main__":
    prepare_training(*sys.argv[1:])
