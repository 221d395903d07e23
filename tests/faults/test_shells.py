"""The command line under an ASCII locale, into a closed pipe, and without an extra."""

import os
import shlex
import subprocess
import sys
from importlib.metadata import PathDistribution

import pytest

from clarify_env import extras
from clarify_env.errors import MissingExtraError, needs_extra
from tests.support.server import MockServer
from tests.view.runs import write_run

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}
QUESTION = "Is α ≤ β in 漢字?"


def cli(*arguments, stdout=subprocess.PIPE):
    command = [sys.executable, "-m", "clarify_env", *arguments]
    return subprocess.run(command, env=os.environ | ASCII, stdout=stdout, stderr=subprocess.PIPE)


@pytest.fixture
async def folder(tmp_path):
    return await write_run(tmp_path / "é", {QUESTION: ["helpful"]})


def test_an_ascii_locale_loses_no_output(folder):
    done = cli("replay", folder)
    assert (done.returncode, QUESTION in done.stdout.decode()) == (0, True)


def test_an_ascii_locale_loses_no_argument():
    with MockServer(reply=lambda _: "Clarification: Greek letters.") as server:
        assert QUESTION in cli("clarify", "--agent", server.url, QUESTION).stdout.decode()
    assert QUESTION in server.requests[-1]["messages"][0]["content"]


def test_a_closed_pipe_ends_a_command_quietly(folder):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        for arguments in (["replay", folder], ["train", "paper", "--dry-run", "--json"]):
            done = cli(*arguments, stdout=pipe)
            assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("installer", "start"),
    [
        ("pip", [sys.executable, "-m", "pip", "install"]),
        ("uv", ["uv", "pip", "install", "--python", sys.executable]),
    ],
)
def test_a_missing_extra_is_installed_by_its_requirements(tmp_path, monkeypatch, installer, start):
    requirements = [
        "numpy",
        "torch>=2.8; extra == 'hf'",
        "datasets; extra == 'hub'",
        'peft[a]; extra == "hf"',
    ]
    (tmp_path / "METADATA").write_text("".join(f"Requires-Dist: {line}\n" for line in requirements))
    (tmp_path / "INSTALLER").write_text(f"{installer}\n")
    monkeypatch.setattr(extras, "distribution", lambda _: PathDistribution(tmp_path))
    with pytest.raises(MissingExtraError) as refusal, needs_extra("hf", "This"):
        raise ModuleNotFoundError(name="torch")
    assert shlex.split(str(refusal.value).partition("with: ")[2]) == [*start, "torch>=2.8", "peft[a]"]
