"""Use an installed copy of the core as a new user would. `scripts/test-install` runs this, with a folder."""

import importlib
import importlib.metadata
import importlib.util
import json
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

PACKAGES = ("clarify_env", "clarify_agents", "clarify_recipes")
# The modules that may need an extra. Every other one must import without.
EXTRAS = (
    *(f"clarify_env.responders.{name}" for name in ("hf", "vllm", "tokenizer")),
    "clarify_env.reports.figures",
    "clarify_recipes.",
)


def cli(*arguments, status=0):
    command = [Path(sys.executable).with_name("clarify-env"), *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == status, f"{arguments}\n{result.stderr}"
    return result.stdout + result.stderr * status


def check_imports():
    assert not importlib.util.find_spec("torch")
    for package in map(importlib.import_module, PACKAGES):
        assert Path(package.__file__).is_relative_to(sys.prefix)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.startswith(EXTRAS) and not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    ours = {
        name
        for name, owners in importlib.metadata.packages_distributions().items()
        if "clarify-env" in owners
    }
    assert ours == set(PACKAGES), ours
    if importlib.util.find_spec("agents"):
        assert importlib.import_module("agents").Agent(name="theirs").name == "theirs"


def check_commands():
    from server import MockServer

    def reply(messages):
        return "Clarification: Take the usual sense." if "Rules:" in messages[-1]["content"] else None

    with MockServer(reply=reply) as server:
        models = ("--responder", server.url, "--agent", server.url)
        summary = json.loads(cli("demo", *models, "--out", "run", "--json"))
    assert (summary["episodes"], summary["failed"], summary["format_failures"]) == (3, 0, 0)
    assert "Take the usual sense." in cli("replay", "run")
    cli("replay", "run", "--export", "episode.svg")
    command = json.loads(cli("train", "paper", "--dry-run", "--json"))["command"]
    assert Path(command[command.index("--train.agent_func_path") + 1]).is_file()
    assert re.search(r'pip install .*"torch>=', cli("demo", status=1))


def check_viewer_and_parquet():
    import asyncio

    import pyarrow.parquet

    from clarify_env import load_questions
    from clarify_env.view.catalog import Catalog
    from clarify_env.view.tui.app import ReplayApp

    async def browse():
        async with ReplayApp(Catalog(Path("run"))).run_test(size=(140, 50)) as pilot:
            await pilot.press("enter")
            await pilot.pause()
            assert "usual" in pilot.app.export_screenshot()

    asyncio.run(browse())
    pyarrow.parquet.write_table(pyarrow.table({"question": ["Why?"]}), "mine.parquet")
    assert load_questions("mine.parquet")[0].text == "Why?"


if __name__ == "__main__":
    (folder := Path(sys.argv[1]).absolute()).mkdir()
    os.chdir(folder)
    os.environ.update(CLARIFY_CACHE_DIR=str(folder / "cache"), XDG_STATE_HOME=str(folder / "state"))
    check_imports()
    check_commands()
    check_viewer_and_parquet()
