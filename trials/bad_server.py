"""The same run on a healthy mock server and on one that fails a fifth of its requests."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from clarify_env.runs.reader import Run
from tests.support.server import MockServer

FAULT_RATE = 0.2


@dataclass(frozen=True)
class Outcome:
    """What a run recorded of each question, and what the server did meanwhile."""

    episodes: dict[str, tuple[object, ...]]
    rewarded: int
    failed: int
    faults: Counter[str]


def play(folder: Path, episodes: int, timeout: float, *flags: str, **habits: Any) -> Outcome:
    """`clarify-env run` with a cold cache and the mock as responder and agent. One question is too long."""
    folder.mkdir()
    questions = [f"What is term {i}?" for i in range(episodes - 1)] + ["word " * 5000]
    (folder / "questions.json").write_text(json.dumps(questions))
    with MockServer(lengths=(20, 40), **habits) as server:
        command = [sys.executable, "-m", "clarify_env", "run", "--questions", "questions.json"]
        command += ["--responder", server.url, "--agent", server.url, "--cache-dir", "cache", "--out", "run"]
        subprocess.run(
            [*command, "--timeout", str(timeout), *flags], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
    records = Run(folder / "run").episodes
    return Outcome(
        {
            record.question.text: (
                record.reward,
                [(turn.clarification, turn.verdict) for turn in record.turns],
            )
            for record in records
        },
        rewarded=sum(bool(record.reward) for record in records),
        failed=sum(record.error is not None for record in records),
        faults=server.faults_served,
    )


def main(episodes: int = 1000, timeout: float = 5) -> None:
    """Exit with status 1 unless every reward, clarification and verdict is the same on both."""
    with tempfile.TemporaryDirectory() as folder:
        healthy = play(Path(folder, "healthy"), episodes, 600)
        bad = play(Path(folder, "bad"), episodes, timeout, fault_rate=FAULT_RATE, retry_after="1")
    same = sum(bad.episodes.get(question) == episode for question, episode in healthy.episodes.items())
    kinds = ", ".join(f"{count:,} {fault}" for fault, count in sorted(bad.faults.items()))
    print(f"Faults served: {bad.faults.total():,} ({kinds})")
    print(f"Episodes the same as on a healthy server: {same:,} of {episodes:,}")
    print(f"Rewarded: {bad.rewarded:,}. Recorded as failed: {bad.failed} (one question is too long).")
    if same != episodes or bad.failed != 1:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
