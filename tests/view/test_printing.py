import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from rich.text import Text
from typer.testing import CliRunner

from clarify_env import ClarifyEnv
from clarify_env.cli import app
from clarify_env.errors import SettingsError, StorageError
from clarify_env.view.catalog import Catalog
from clarify_env.view.palette import COLOURLESS
from clarify_env.view.verdict import verdict_text
from tests.support.scripted import ScriptedResponder
from tests.view.runs import HOSTILE, HostileResponder, printed, squeezed, write_run


def cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def verdict_lines(folder, episode=0, turn=0):
    text = verdict_text(Catalog(folder).entries[episode].transcript(), turn, COLOURLESS)
    return [squeezed(line) for line in printed(text).splitlines()]


def test_the_verdict_is_spelled_out(stored_run):
    assert verdict_lines(stored_run, episode=1) == [
        "✗ Late test failed reward 0 200 → 200 tokens (+0%), 3 + 3 rollouts",
        "✓ early peak sooner 60.0 → 30.0 Δ +30.0 ± 0.0 tokens needs Δ > 0",
        "✓ early peak lower 1.000 → 0.900 Δ +0.100 ± 0.000 nats needs Δ > 0",
        "✗ late peak kept 0.800 → 0.100 Δ +0.700 ± 0.000 nats needs Δ < +0.100",
    ]
    assert verdict_lines(stored_run, episode=3, turn=2) == ["✗ Not scored reward 0 it is empty"]


async def test_standard_errors_use_each_sides_own_count(tmp_path):
    settings = {"adaptive": True, "rollouts": 8, "max_turns": 1, "late_test": "absolute"}
    folder = await write_run(
        tmp_path / "run", {"q": ["helpful"]}, responder=ScriptedResponder(0.2), **settings
    )
    entry = Catalog(folder).entries[0]
    samples = entry.record.baseline, entry.record.turns[0].sample
    heights = [[entropy[:100].max() for entropy in entry.run.entropies(sample)] for sample in samples]
    error = np.sqrt(sum(np.var(side, ddof=1) / len(side) for side in heights))
    headline, _, early, late = verdict_lines(folder)
    assert len(heights[1]) < 8
    assert f"10 + {len(heights[1])} rollouts" in headline
    assert f"± {error:.3f}" in early
    assert "needs |Δ| <" in late


async def test_one_rollout_has_no_standard_error(tmp_path):
    assert "± ?" in verdict_lines(await write_run(tmp_path / "run", {"q": ["helpful"]}, rollouts=1))[1]


def test_output_that_is_no_terminal_gets_every_turn(stored_run):
    output = squeezed(cli("replay", stored_run))
    assert output.count("of at most 3") == 9
    assert "Agent's output Hmm. Clarification: something confusing" in output
    assert squeezed(Catalog(stored_run).entries[0].transcript().dialogue.exchanges[0].feedback) in output
    assert "Qualified 50%" in output


def test_replay_needs_no_torch(stored_run):
    script = (
        "import sys, clarify_env.view.tui.app; from clarify_env.cli import app;"
        "app(sys.argv[1:], standalone_mode=False); assert 'torch' not in sys.modules"
    )
    arguments = ["replay", stored_run, "--plain", "--episode", "3", "--align", "end"]
    output = subprocess.run(
        [sys.executable, "-c", script, *arguments], check=True, capture_output=True
    ).stdout
    assert output.count(b"Episode") == output.count(b"by tokens from the end") == 1


async def test_a_rescored_episode_ends_at_its_new_last_turn(tmp_path):
    # The late test fails at first. With a late window that starts after the peak, it passes.
    folder = await write_run(tmp_path / "run", {"q": ["leaky", "helpful"]})
    cli("rescore", folder, "--late-ratio", "0.01", "--out", tmp_path / "rescored")
    output = cli("replay", tmp_path / "rescored")
    assert output.count("of at most") == output.count("✓ Qualified") == output.count("before rescoring") == 1


async def test_hostile_text_is_inert_in_print_and_export(tmp_path):
    folder = await write_run(tmp_path / "run", {HOSTILE: [HOSTILE + "\ud83d"]}, responder=HostileResponder())
    output = cli("replay", folder)
    assert "[/dim] x[i] [@click=app.quit]y[/] ␛[2J" in output
    assert not set(output) & set("\x1b\x07\r")
    cli("replay", folder, "--export", tmp_path / "e.svg")
    cli("replay", folder, "--export", tmp_path / "e.html", "--theme", "light")
    words = squeezed("".join(ElementTree.parse(tmp_path / "e.svg").getroot().itertext()))
    assert all(expected in words for expected in ("[/dim] x[i]", "<b>&", "early peak sooner", "t200"))
    assert "@font-face" not in words
    page = (tmp_path / "e.html").read_text()
    assert "&lt;b&gt;&amp;" in page
    assert "<b>" not in page


async def test_empty_torn_and_foreign_folders_are_explained(tmp_path):
    with pytest.raises(StorageError, match="no such folder"):
        cli("replay", tmp_path / "missing")
    with pytest.raises(StorageError, match=r"no config\.json"):
        cli("replay", tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    with pytest.raises(StorageError, match="as a clarify-env run"):
        cli("replay", tmp_path)
    folder = await write_run(tmp_path / "run", {})
    (folder / "episodes.jsonl").write_text('{"format": 1, "quest')
    output = cli("replay", folder)
    assert "no episodes yet" in output
    assert "unfinished last line" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--episode", 5], "no episode 5"), (["--export", "e.png"], r"\.svg or \.html")],
)
def test_bad_options_are_explained(stored_run, arguments, message):
    with pytest.raises(SettingsError, match=message):
        cli("replay", stored_run, *arguments)


def test_play_refuses_a_pipe():
    with pytest.raises(SettingsError, match="needs a terminal"):
        cli("play")


def test_the_demo_shows_its_turns_again_when_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr("clarify_env.envs.awaitable.open_responder", lambda *_: ScriptedResponder())
    demo = ("demo", "--agent", "placebo", "--limit", 2, "--out", tmp_path / "run")
    first = cli(*demo)
    assert first.count("Question\n") == 2
    assert first.count("early peak sooner") == first.count("• baseline") == 6
    assert cli(*demo) == first
    assert json.loads(cli(*demo, "--json"))["episodes"] == 2


def test_render_shows_the_latest_turn(capsys):
    with ClarifyEnv(ScriptedResponder(), ["Which bank?"], render_mode="ansi", rollouts=2) as env:
        with pytest.raises(ResetNeeded):
            env.render()
        env.reset()
        assert "Which bank?" in env.render()
        env.step("confusing")
        env.step("helpful")
        text = Text.from_ansi(env.render()).plain
    assert all(words in text for words in ("Turn 2", "✓ Qualified", "▲"))
    assert "Turn 1" not in text
    assert not capsys.readouterr().out

    with ClarifyEnv(ScriptedResponder(), ["Which bank?"], render_mode="human", rollouts=2) as env:
        env.reset()
        env.step("leaky")
    assert "✗ Late test failed" in capsys.readouterr().out
    with pytest.raises(SettingsError, match="render_mode"):
        ClarifyEnv(ScriptedResponder(), render_mode="rgb_array")
