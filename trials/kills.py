"""Each long command is killed, interrupted, starved of disk and started twice. It must still end right."""

import json
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from tests.support.server import MockServer

_SMALL = "--early-stop-patience 3 --evo-population 2 --evo-rounds 2 --evo-questions 4"
COMMANDS = {
    "run": "run --agent {url} --rollouts 2",
    "eval": f"eval --agent {{url}} --method early-stop-forced,evoprompt,concise {_SMALL}",
    "study": "study ambiguity --terms ../terms.txt --rollouts 2",
    "audit": "audit --limit 1000 --rollouts 2",
}


@dataclass
class Subject:
    """One command, with a working folder and a cache of its own."""

    name: str
    server: MockServer
    folder: Path

    @contextmanager
    def started(self, *flags: str, most_bytes: int | None = None) -> Iterator[subprocess.Popen[str]]:
        """The command as a process, which is killed when the block ends."""

        def prepare() -> None:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
            if most_bytes:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        self.folder.mkdir(exist_ok=True)
        arguments = COMMANDS[self.name].format(url=self.server.url).split()
        arguments += ["--responder", self.server.url, "--questions", "../questions.json", "--out", "out"]
        arguments += [
            "--concurrency",
            "2",
            "--json",
            *(["--cache-dir", "cache"] if self.name != "eval" else []),
        ]
        command, pipe = [sys.executable, "-m", "clarify_env", *arguments, *flags], subprocess.PIPE
        with subprocess.Popen(
            command, cwd=self.folder, stdout=pipe, stderr=pipe, text=True, preexec_fn=prepare
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def finish(self) -> Any:
        """Run to the end, and give the JSON."""
        with self.started() as process:
            printed, errors = process.communicate()
        require(process.returncode == 0, errors)
        return json.loads(printed)

    def refuses(self, cause: str, *flags: str, most_bytes: int | None = None) -> None:
        """It ends with one message that names the cause, and keeps what it had."""
        before = self.items()
        with self.started(*flags, most_bytes=most_bytes) as process:
            errors = process.communicate()[1]
        require(process.returncode == 1 and cause in errors and "Traceback" not in errors, errors)
        require(self.items()[: len(before)] == before, f"items were lost after: {errors}")

    def items(self) -> list[bytes]:
        """The whole lines of the folder's record."""
        ledger = self.folder / "out" / ("episodes.jsonl" if self.name == "run" else "items.jsonl")
        return ledger.read_bytes().split(b"\n")[:-1] if ledger.exists() else []

    def asked(self) -> int:
        """How many requests about a question the server has had."""
        return sum("Case " in request["messages"][0]["content"] for request in self.server.requests)

    def wait_for(self, requests: int, process: subprocess.Popen[str]) -> None:
        """Until the server has had this many more."""
        goal = self.asked() + requests
        while self.asked() < goal:
            require(process.poll() is None, "the command ended before it could be stopped")
            time.sleep(0.003)


def require(holds: bool, otherwise: str) -> None:
    """End the trial unless something holds."""
    if not holds:
        raise AssertionError(otherwise)


def interrupt(subject: Subject) -> float:
    """Press Ctrl-C while the server stalls. Gives the seconds until all is quiet."""
    server = subject.server
    with subject.started() as process:
        subject.wait_for(1, process)
        latency, server.latency = server.latency, 600
        time.sleep(0.2)  # Requests that came before this are answered by now.
        while not server.in_flight and process.poll() is None:
            time.sleep(0.003)
        pressed = time.perf_counter()
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
        while server.in_flight:
            require(time.perf_counter() - pressed < 60, "a request outlived the command")
            time.sleep(0.003)
    server.latency = latency
    require(process.returncode == 130 and "Traceback" not in errors, errors)
    return time.perf_counter() - pressed


def start_twice(subject: Subject) -> None:
    """A second process on the folder is refused."""
    with subject.started() as process:
        subject.wait_for(1, process)
        process.send_signal(signal.SIGSTOP)
        subject.refuses("Another process is writing")


def trial(name: str, folder: Path, kills: int, questions: int) -> dict[str, Any]:
    """Put one command through everything, and give the figures. Raises where it fails."""
    texts = [f"Case {i}: does a page fault flush the write buffer?" for i in range(questions)]
    rows = [
        {"question": text, "options": ["yes", "no"], "answer": "AB"[i % 2]} for i, text in enumerate(texts)
    ]
    (folder / "questions.json").write_text(json.dumps(rows))
    (folder / "terms.txt").write_text("page fault\nwrite buffer\n")
    chance = random.Random(0)
    with MockServer(lengths=(20, 40), latency=0.01) as server:
        whole, broken = Subject(name, server, folder / "whole"), Subject(name, server, folder / "broken")
        expected, needed = whole.finish(), whole.asked()
        for _ in range(kills):
            before = broken.items()
            with broken.started() as process:
                broken.wait_for(chance.randint(1, needed // (kills + 2)), process)
                time.sleep(chance.uniform(0, 0.03))
            require(broken.items()[: len(before)] == before, "a restart lost or changed an item")
        seconds = interrupt(broken)
        start_twice(broken)
        largest = max(path.stat().st_size for path in (broken.folder / "out").iterdir())
        broken.refuses("Cannot ", most_bytes=largest + 100)
        broken.refuses("seed was 0, and is now 1", "--seed", "1")
        require(broken.finish() == expected, "the figures differ from an unbroken run's")
        require(len(broken.items()) == len(whole.items()), "an item was stored twice")
    repeated = whole.asked() - 2 * needed
    return {"items": len(whole.items()), "requests": needed, "repeated": repeated, "ctrl_c": seconds}


def main(kills: int = 20, questions: int = 200) -> None:
    """Print a row for each command that comes through."""
    print(
        "| Command | Kills | Items | Requests | Sent again, as they were in flight | Ctrl-C |\n"
        + "|---" * 6
        + "|"
    )
    for name in COMMANDS:
        with tempfile.TemporaryDirectory() as folder:
            row = "{items:,} | {requests:,} | {repeated:,} | {ctrl_c:.2f} s".format(
                **trial(name, Path(folder), kills, questions)
            )
        print(f"| `{name}` | {kills} | {row} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
