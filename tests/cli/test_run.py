import json
import subprocess
import sys
from pathlib import Path

import pytest

from clarify_env.runs.reader import Run

EXAMPLE_AGENT = f"{Path(__file__).parents[2]}/examples/custom_agent.py:spell_out"


@pytest.mark.parametrize("agent", ["placebo", "concise", EXAMPLE_AGENT, None])
def test_a_repeated_run_finds_its_folder_and_samples_nothing(cli, server, agent):
    command = ("run", "--responder", server.url, "--agent", agent or server.url)
    command += ("--rollouts", 3, "--limit", 2)
    code, out, _ = cli(*command, "--json")
    result = json.loads(out)
    assert (code, result["episodes"], Run(result["out"]).config.settings.rollouts) == (0, 2, 3)
    server.requests.clear()
    assert json.loads(cli(*command, "--json")[1]) == result
    assert not any(request.get("n") == 3 for request in server.requests)
    assert f"{result['responder_tokens']:,}" in cli(*command)[1]


def test_rescore_needs_no_model_and_keeps_what_is_not_changed(cli, server):
    cli("run", "--responder", server.url, "--agent", "placebo", "--smoothing-window", 5, "--out", "run")
    server.requests.clear()
    same = json.loads(cli("rescore", "run", "--json")[1])
    assert (same["changed_rewards"], same["stored"]) == (0, same["rescored"])
    assert "lower bound" in cli("rescore", "run", "--early-ratio", 0.1, "--out", "other")[1]
    settings = Run("other").config.settings
    assert (settings.smoothing_window, settings.early_ratio, server.requests) == (5, 0.1, [])


@pytest.mark.parametrize("name", ["mmlu_pro.jsonl", "supergpqa.jsonl", "medqa_us_4options.jsonl", "bbh"])
def test_run_takes_the_published_layouts(cli, server, shared_data, name):
    chosen = ("--questions", shared_data / "questions" / name, "--limit", 2)
    cli("run", "--responder", server.url, "--agent", "placebo", *chosen, "--out", "run")
    assert [bool(one.baseline and one.question.answer) for one in Run("run").episodes] == [True, True]


def test_the_key_reaches_the_server_alone(cli, server, monkeypatch, tmp_path):
    server.key = "sk-very-secret"
    monkeypatch.setenv("CLARIFY_API_KEY", server.key)
    code, *printed = cli("run", "--responder", server.url, "--agent", server.url, "--limit", 1)
    stored = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert code == 0
    assert not any(server.key in text for text in printed + stored)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("run", "--responder", "gpt-oss"), "is not a model"),
        (("run", "--questions", "gone[/b].csv"), "gone[/b].csv"),
        (("run", "--smoothing-window", 4), "odd number"),
        (("rescore", "nowhere"), "no such folder"),
    ],
)
def test_errors_are_one_message(cli, arguments, cause):
    code, out, error = cli(*arguments)
    assert (code, out) == (1, "")
    assert error.startswith("Error: ")
    assert cause in error


def test_the_command_line_and_the_core_import_nothing_heavy():
    script = (
        "import sys, clarify_env.cli\n"
        "assert not {'aiohttp', 'textual', 'pyarrow', 'scipy'} & set(sys.modules)\n"
        "import clarify_agents, clarify_env.runs.runner, clarify_env.envs.single\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("option", ["--responder", "--agent"])
@pytest.mark.parametrize("url", ["me:s3cret@host/v1", "me:s3cret@host:80/v1", "htp://host/v1?key=s3cret"])
def test_a_mistyped_url_does_not_print_its_key(cli, server, option, url):
    code, _, error = cli("run", "--responder", server.url, option, url)
    assert (code, "host" in error, "s3cret" in error) == (1, True, False)
