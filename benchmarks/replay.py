"""The viewer on a large run: time to the first screen, time to answer a key, and memory.

The real command runs in a pseudo-terminal. The run is synthetic, and cheap to build: its 10,000 lines are
all different, but point into a pool of 8 trace frames, each of 16 rollouts of 2,000 tokens. The viewer
reads and decodes a frame anew for each episode that it opens, so sharing spares it only a cold disk read.
A first launch, which is not counted, compiles the bytecode as installing with pip would.
"""

import os
import pty
import select
import subprocess
import sys
import termios
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
import numpy as np
import psutil
import zstandard

from benchmarks.harness import Result
from clarify_env.peaks import Peaks, find_peaks
from clarify_env.questions import Question
from clarify_env.reward import judge
from clarify_env.rollout import Rollout, pack_rollouts
from clarify_env.runs import records
from clarify_env.runs.folder import OutputFolder
from clarify_env.settings import Settings
from clarify_env.templates import Templates

EPISODES, ROLLOUTS, TOKENS, FRAMES = 10_000, 16, 2_000, 8
COLUMNS, ROWS, LAUNCHES = 160, 45, 3
_QUIET_SECONDS, _PATIENCE_SECONDS = 0.25, 60
_DOWN, _RIGHT, _END, _ESCAPE = "\x1b[B", "\x1b[C", "\x1b[F", "\x1b"
KEYS = [
    *(_DOWN, _END, "s", "s", "s", "s", "r", "f", "/", "a", "b", "\r", _ESCAPE),  # In the list.
    *(
        "\r",
        _RIGHT,
        _DOWN,
        "l",
        "e",
        "a",
        "a",
        "m",
        "r",
        "b",
        "t",
        "n",
        "p",
        "d",
        _ESCAPE,
        "?",
        _ESCAPE,
        _ESCAPE,
    ),
]


class Launch(NamedTuple):
    """What one use of the viewer cost. Times are those of the first screen and then of each key."""

    seconds: list[float]
    cpu_seconds: list[float]
    peak_bytes: int


def build_run(path: Path) -> None:
    """Write a training run with 50 episodes a step, each of three turns."""
    random, settings = np.random.default_rng(0), Settings()
    words = [" " + "".join(random.choice(list("abcdefghijklmnop"), n)) for n in random.integers(1, 9, 5_000)]

    def tokens(count: int) -> list[str]:
        return [words[i] for i in random.integers(len(words), size=count)]

    config = records.RunConfig(
        settings=settings, templates=Templates(), responder={}, agent={}, questions={}, seed=0
    )
    with OutputFolder(path, config) as folder:
        traces = folder.file(records.TRACES, lines=False)

        def store(frame: bytes) -> records.Span:
            traces.append(frame)
            return traces.size - len(frame), len(frame)

        def sample() -> tuple[records.SampleRecord, list[Peaks]]:
            entropies = random.beta(0.4, 1.2, (ROLLOUTS, TOKENS)).astype(np.float32) * 1.6
            rollouts = [Rollout(t := tokens(TOKENS), e, "".join(t), TOKENS, False) for e in entropies]
            record = records.SampleRecord(ROLLOUTS, ROLLOUTS * TOKENS, 0, store(pack_rollouts(rollouts)))
            return record, [find_peaks(entropy, settings) for entropy in entropies]

        (baseline, baseline_peaks), *pool = (sample() for _ in range(FRAMES))
        scored = [(judge(baseline_peaks, peaks), record) for record, peaks in pool]
        exchanges = tuple(
            records.Exchange("".join(tokens(100)), "".join(tokens(400)), None) for _ in range(3)
        )
        dialogue = store(zstandard.compress(msgspec.msgpack.encode(records.Dialogue("", exchanges))))

        def episode(number: int) -> records.EpisodeRecord:
            chosen = (scored[(number + turn) % len(scored)] for turn in range(3))
            turns = tuple(
                records.TurnRecord("".join(tokens(20)), float(v.qualified), v, s) for v, s in chosen
            )
            options = tuple("".join(tokens(4)) for _ in range(10))
            question = Question("".join(tokens(50)), options, "A", str(number))
            return records.EpisodeRecord(
                records.FORMAT,
                question,
                "synthetic",
                number,
                turns[-1].reward,
                turns,
                dialogue,
                baseline,
                step=number // 50,
            )

        lines = msgspec.json.Encoder().encode_lines([episode(number) for number in range(EPISODES)])
        folder.file(records.EPISODES, lines=True).append(lines)


def launch(run: Path, bytecode: Path, keys: list[str]) -> Launch:
    """Open the viewer and press keys. Each time runs to the last byte that the viewer wrote in answer."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
    ignored = ("PYTHONDONTWRITEBYTECODE", "NO_COLOR", "COLUMNS", "LINES")
    environment = {name: value for name, value in os.environ.items() if name not in ignored}
    environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "PYTHONPYCACHEPREFIX": str(bytecode)}

    def answered(since: float, awaited: bytes = b"") -> float:
        seen, last = b"", since
        while True:
            complete = bool(seen) and awaited in seen
            if not select.select([ours], [], [], _QUIET_SECONDS if complete else _PATIENCE_SECONDS)[0]:
                if complete:
                    return last - since
                raise TimeoutError(f"The viewer did not answer. It last wrote {seen[-200:]!r}.")
            seen += os.read(ours, 1 << 20)
            last = time.perf_counter()

    command, start = [sys.executable, "-m", "clarify_env", "replay", str(run)], time.perf_counter()
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as viewer:
        try:
            process = psutil.Process(viewer.pid)
            times = [answered(start, b"Mean reward by step")]
            cpu, memory = [0.0, sum(process.cpu_times()[:2])], [process.memory_info().rss]
            for key in keys:
                pressed = time.perf_counter()
                os.write(ours, key.encode())
                times.append(answered(pressed))
                cpu.append(sum(process.cpu_times()[:2]))
                memory.append(process.memory_info().rss)
        finally:
            viewer.kill()
            os.close(ours)
            os.close(theirs)
    return Launch(times, np.diff(cpu).tolist(), max(memory))


def measure() -> list[Result]:
    """The medians of three launches."""
    with TemporaryDirectory() as temporary:
        run, bytecode = Path(temporary, "run"), Path(temporary, "bytecode")
        build_run(run)
        launch(run, bytecode, ["\r"])
        launches = [launch(run, bytecode, KEYS) for _ in range(LAUNCHES)]
    first, *keys = np.median([launch.seconds for launch in launches], axis=0)
    first_cpu, *keys_cpu = np.median([launch.cpu_seconds for launch in launches], axis=0)
    memory = median(launch.peak_bytes for launch in launches)
    built = f"{EPISODES:,} synthetic episodes that share {FRAMES} frames of {ROLLOUTS} x {TOKENS:,} tokens"
    return [
        Result(
            f"Replay: first screen at {COLUMNS}x{ROWS}, {built}",
            f"{first:.2f} s ({first_cpu:.2f} s of CPU)",
            "under 1 s",
        ),
        Result(
            f"Replay: answer to a key, median and slowest of {len(KEYS)}",
            f"{median(keys) * 1000:.0f} ms, {max(keys) * 1000:.0f} ms "
            f"({median(keys_cpu) * 1000:.0f} ms, {max(keys_cpu) * 1000:.0f} ms of CPU)",
            "under 100 ms",
        ),
        Result(
            "Replay: answer to the slowest key but Esc",
            f"{max(took for key, took in zip(KEYS, keys, strict=True) if key != _ESCAPE) * 1000:.0f} ms",
            "under 100 ms",
        ),
        Result("Replay: most resident memory after any key", f"{memory / 1e6:.0f} MB", "under 300 MB"),
    ]


if __name__ == "__main__":
    for result in measure():
        print(*result, sep=" | ")
