"""How busy `clarify-env run` keeps a server with 256 episodes in flight, and its memory over 10,000."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.canned_server import CannedServer
from benchmarks.harness import Result

EPISODES, SLOTS, LATENCY = 10_000, 64, 0.75


def measure() -> list[Result]:
    """Every episode is a new question: a baseline, a cache entry, one turn and a line in the run folder."""
    with tempfile.TemporaryDirectory() as folder, CannedServer(latency=LATENCY, slots=SLOTS) as server:
        questions = Path(folder, "questions.json")
        questions.write_text(json.dumps([f"What is term {i}?" for i in range(EPISODES)]))
        command = [
            sys.executable,
            "-m",
            "clarify_env",
            "run",
            "--responder",
            server.url,
            "--agent",
            "placebo",
        ]
        command += ["--questions", str(questions), "--out", f"{folder}/run", "--cache-dir", folder]
        command += ["--max-turns", "1", "--concurrency", "128"]  # `run` keeps twice that many episodes going.
        megabytes = {}
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as client:
            for mark in (EPISODES // 10, EPISODES // 2, EPISODES - SLOTS):
                while len(server.served) < 2 * mark and client.poll() is None:
                    time.sleep(0.1)
                megabytes[mark] = client.memory_info().rss / 1e6
        if client.returncode:
            raise RuntimeError(f"The run failed: {command}")
        starts, ends = zip(*server.served, strict=True)
    # Counted at the nominal latency, so that a slow server cannot pass for a busy one.
    busy = len(starts) * LATENCY / (SLOTS * (max(ends) - min(starts)))
    memory = ", ".join(f"{size:.0f} MB after {mark:,}" for mark, size in megabytes.items())
    return [
        Result(f"Server busy ({SLOTS} slots, {LATENCY} s a request)", f"{busy:.1%}", "95%"),
        Result("Memory over episodes", memory, "flat"),
    ]
