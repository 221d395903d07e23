import errno
import os

import pytest

from clarify_env import AsyncClarifyEnv
from clarify_env.errors import AgentError, ResponderError, SettingsError, StorageError
from clarify_env.peaks import find_peaks
from clarify_env.reward import judge
from clarify_env.runs.reader import Run
from clarify_env.runs.rescore import lacks_turns, rescore, rescored_settings, save_rescored
from clarify_env.runs.runner import run_config, run_episodes
from clarify_env.runs.summary import summarise
from clarify_env.runs.writer import RunWriter
from tests.support.scripted import ScriptedResponder

QUESTIONS = [f"Question {i}\x85?" for i in range(10)]


def improving(chat, info):
    return ["", "leaky \ud83d", "helpful"][info["turn"]]


async def play(out, responder=None, agent=improving, questions=QUESTIONS, limit=None, **settings):
    env = AsyncClarifyEnv(responder or ScriptedResponder(noise=1), questions, rollouts=4, **settings)
    return await run_episodes(env, agent, await run_config(env, {"name": "test"}, seed=0), out, limit)


def outcomes(run):
    return sorted((e.question.id, e.reward, [turn.verdict for turn in e.turns]) for e in run.episodes)


async def test_a_run_keeps_every_rollout_and_word(tmp_path):
    await play(tmp_path / "run", ScriptedResponder())
    run = Run(tmp_path / "run")
    episode = run.episodes[0]
    assert [turn.feedback_kind for turn in episode.turns] == ["format", "late", "none"]
    assert [exchange.action for exchange in run.dialogue(episode).exchanges] == [
        "",
        "leaky \ufffd",
        "helpful",
    ]
    sides = [run.rollouts(sample) for sample in (episode.baseline, episode.turns[2].sample)]
    assert sides[1][3].tokens[:2] == ["t1 ", "t2 "]
    peaks = [[find_peaks(rollout.entropy, run.config.settings) for rollout in side] for side in sides]
    assert judge(*peaks) == episode.turns[2].verdict
    summary = summarise(run.episodes)
    assert (summary.qualified_rate, summary.first_turn_rate, summary.format_failures) == (1, 0, 10)
    assert (summary.responder_tokens, summary.cut_share) == (10 * 3 * 4 * 200, 0)


async def test_a_torn_run_resumes_to_the_same_result_repeating_only_unfinished_work(tmp_path):
    whole = await play(tmp_path / "whole")
    lines = (await play(tmp_path / "torn", limit=6)).path / "episodes.jsonl"
    lines.write_bytes(lines.read_bytes()[:-40])
    assert len(Run(lines.parent).episodes) == 5
    asked = set()
    resumed = await play(
        lines.parent, agent=lambda chat, info: asked.add(info["question"]) or improving(chat, info)
    )
    assert len(asked) == 5
    assert outcomes(resumed) == outcomes(whole)
    assert summarise(resumed.episodes) == summarise(whole.episodes)


async def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    await play(tmp_path / "run", limit=3)

    def write_half_of_a_line(descriptor, content, write=os.write):
        if not content.startswith(b'{"format"'):
            return write(descriptor, content)
        write(descriptor, content[:50])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_half_of_a_line)
        with pytest.raises(StorageError, match="No space left"):
            await play(tmp_path / "run")
    assert outcomes(await play(tmp_path / "run")) == outcomes(await play(tmp_path / "whole"))


async def test_an_unscorable_question_is_recorded_but_an_outage_stops_the_run(tmp_path):
    run = await play(tmp_path / "long", ScriptedResponder(context=1000), questions=["word " * 2000, "Why?"])
    assert {(e.reward, e.error is None) for e in run.episodes} == {(None, False), (1.0, True)}
    assert summarise(run.episodes).mean_reward == 1

    responder = ScriptedResponder()
    responder.failures = [ResponderError("down")]
    with pytest.raises(ResponderError, match="down"):
        await play(tmp_path / "down", responder)
    assert all(episode.reward == 1 for episode in Run(tmp_path / "down").episodes)


@pytest.mark.parametrize(
    ("agent", "message"),
    [(lambda *_: 1 / 0, "ZeroDivisionError.*test_runs.py"), (lambda *_: None, "NoneType")],
)
async def test_a_faulty_agent_is_named(tmp_path, agent, message):
    with pytest.raises(AgentError, match=message):
        await play(tmp_path / "run", agent=agent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"temperature": 0.5}, "settings.temperature was 0.7, and is now 0.5"),
        ({"responder": ScriptedResponder(noise=1, identity="new")}, "responder.identity.backend"),
        ({"questions": [*QUESTIONS[:-1], "Edited?"]}, "questions.sha256"),
    ],
)
async def test_a_resume_with_other_settings_is_refused(tmp_path, change, message):
    await play(tmp_path / "run", limit=1)
    with pytest.raises(StorageError, match=message):
        await play(tmp_path / "run", **change)


async def test_busy_foreign_and_damaged_folders_are_named(tmp_path):
    run = await play(tmp_path / "run", limit=2)
    with RunWriter(run.path, run.config), pytest.raises(StorageError, match="Another process"):
        await play(run.path)
    with pytest.raises(StorageError, match="holds other files"):
        await play(tmp_path)
    with pytest.raises(StorageError, match="not a run folder"):
        Run(tmp_path)
    (run.path / "traces.bin").write_bytes(b"")
    with pytest.raises(StorageError, match="cut short"):
        run.rollouts(run.episodes[0].baseline)
    with (run.path / "episodes.jsonl").open("a") as lines:
        lines.write("oops\n")
    with pytest.raises(StorageError, match="Line 3"):
        Run(run.path)
    (run.path / "config.json").write_text('{"format": 99}')
    with pytest.raises(StorageError, match="newer clarify-env"):
        Run(run.path)


async def test_rescoring_equals_a_fresh_run_under_the_new_settings(tmp_path):
    common = {"agent": lambda *_: "leaky", "max_turns": 1}
    run = await play(tmp_path / "run", **common)
    assert list(rescore(run, run.config.settings)) == run.episodes
    changes = {"smoothing_window": 5, "early_ratio": 0.2, "late_test": "absolute"}
    settings = rescored_settings(run, **changes)
    save_rescored(run, settings, rescore(run, settings), tmp_path / "new")
    fresh = await play(tmp_path / "fresh", **common, **changes)
    assert outcomes(Run(tmp_path / "new")) == outcomes(fresh) != outcomes(run)
    with pytest.raises(SettingsError, match="needs a new run"):
        rescored_settings(run, temperature=1)


async def test_rescoring_moves_the_end_of_an_episode(tmp_path):
    run = await play(tmp_path / "run", ScriptedResponder(), limit=1)
    # A late window this narrow misses the late peak, so "leaky" now qualifies.
    narrow = rescored_settings(run, late_ratio=0.005, smoothing_window=1)
    [episode] = rescore(run, narrow)
    assert (len(episode.turns), episode.reward, lacks_turns(episode, narrow)) == (2, 1, False)


async def test_a_custom_reward_is_not_mixed_with_the_default(tmp_path):
    run = await play(tmp_path / "run", limit=1, reward_fn=lambda verdict: verdict.delta_p_early)
    with pytest.raises(StorageError, match="reward_fn"):
        await play(run.path)
    with pytest.raises(SettingsError, match="its own function"):
        list(rescore(run, run.config.settings))


async def test_a_run_that_stored_nothing_frees_its_folder_and_a_smaller_limit_is_honoured(tmp_path):
    with pytest.raises(SettingsError, match="must be finite"):
        await play(tmp_path / "run", reward_fn=lambda _: float("nan"))
    assert len((await play(tmp_path / "run")).episodes) == 10
    assert outcomes(await play(tmp_path / "run", limit=2)) == outcomes(await play(tmp_path / "two", limit=2))
