"""What every benchmark returns, and how rivals are timed side by side."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from statistics import median
from typing import NamedTuple

# The benchmarks that need real questions read this file, folder or benchmark name.
QUESTIONS = os.environ.get("CLARIFY_BENCH_QUESTIONS", "mmlu-pro")


class Result(NamedTuple):
    """One row of the report."""

    what: str
    figure: str
    target: str = ""


def in_turn(rivals: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    """Each rival's median figure. They take turns, so that drift in the machine's speed hits all alike."""
    rounds = [{name: measure() for name, measure in rivals.items()} for _ in range(repeats)]
    return {name: median(figures[name] for figures in rounds) for name in rivals}


def run_module(module: str, *arguments: object) -> str:
    """Run `python -m module` in a process of its own, and return what it printed."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
