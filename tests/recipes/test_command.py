import json
import shlex
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from clarify_env.cli import app
from clarify_recipes.loading import builtin_names
from tests.support.interrupting import status_after_ctrl_c


def dry_run(*arguments):
    result = CliRunner().invoke(app, ["train", *arguments, "--dry-run"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_dry_run_loads_no_trainer_and_writes_nothing(tmp_path):
    program = f"""
import sys
from clarify_env.cli import app
for name in {builtin_names()}:
    app(["train", name, "--dry-run"], standalone_mode=False)
assert not {{"torch", "transformers", "ray", "trl", "datasets", "vllm"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", builtin_names())
def test_the_printed_command_is_the_one_that_runs(name, monkeypatch):
    monkeypatch.delenv("RAY_USAGE_STATS_ENABLED", raising=False)
    shown = json.loads(dry_run(name, "--out", "my run", "--json"))
    printed = dry_run(name, "--out", "my run")
    variables = [f"{variable}={value}" for variable, value in shown["environment"].items()]
    assert shlex.split(printed.partition("runs:")[2].replace("\\\n", "")) == variables + shown["command"]
    assert "RAY_USAGE_STATS_ENABLED=0" in variables
    assert all(command in printed for command in shown["serve"])


def test_shared_options_replace_the_recipe_s_values(tmp_path):
    (tmp_path / "words.toml").write_text('instruction = "Clarify $question"')
    arguments = (
        "one-gpu --agent hf:a/b --responder hf:c --responder hf:d --questions mine.csv --limit 7 --split all "
        f"--seed 0 --cache-dir kept --no-adaptive --concurrency 3 --templates {tmp_path / 'words.toml'} "
        "--set responders.1.concurrency=4 --json"
    )
    recipe = json.loads(dry_run(*arguments.split()))["recipe"]
    assert [(one["model"], one["concurrency"]) for one in recipe["responders"]] == [("hf:c", 3), ("hf:d", 4)]
    assert recipe["questions"] == [{"source": "mine.csv", "limit": 7, "split": "all"}]
    assert (recipe["agent"], recipe["cache_dir"], recipe["settings"]["adaptive"]) == ("hf:a/b", "kept", False)
    assert recipe["templates"]["instruction"] == "Clarify $question"


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize("name", builtin_names())
def test_a_dry_run_shows_no_key(name, form, monkeypatch):
    for variable in ("CLARIFY_API_KEY", "WANDB_API_KEY", "HF_TOKEN"):
        monkeypatch.setenv(variable, "SECRET")
    serve = 'responders.0.serve=vllm serve m --api-key "$CLARIFY_API_KEY"'
    shown = dry_run(name, "--set", "training.logger=wandb", "--set", serve, *form)
    assert "$CLARIFY_API_KEY" in shown
    assert "SECRET" not in shown


def test_ctrl_c_abandons_a_preparation_that_cannot_be_cancelled(tmp_path):
    pytest.importorskip("transformers")
    program = """
import asyncio, time
from clarify_env.cli import app
from clarify_recipes import local, preparation

def load():
    print("blocking", flush=True)
    time.sleep(600)

local.LocalTrainer.modules = ()
preparation.check_responder = lambda *_: asyncio.to_thread(load)
app(["train", "local"])
"""
    assert status_after_ctrl_c("-c", program, cwd=tmp_path) == 130
