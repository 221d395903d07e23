import os
import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from clarify_env import AsyncClarifyEnv, ClarifyEnv, ClarifyVectorEnv
from clarify_env.errors import ResponderError, SettingsError
from tests.support.scripted import ScriptedResponder

ID = "clarify_env/Clarify-v0"
UNICODE = "Is α ≤ β?\n为什么 🙂"


def unicode_env():
    return ClarifyEnv(ScriptedResponder(), [UNICODE])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, {"max_turns": 1}, {"adaptive": True}])
def test_check_env_has_nothing_to_say(settings):
    with gymnasium.make(ID, responder=ScriptedResponder(noise=1), **settings) as env:
        check_env(env.unwrapped)


async def test_blocking_calls_work_inside_a_running_loop_and_match_the_awaitable_ones():
    with ClarifyEnv(ScriptedResponder(noise=1)) as env:
        blocking = env.reset(seed=3), env.step("helpful")
    async with AsyncClarifyEnv(ScriptedResponder(noise=1)) as env:
        assert blocking == (await env.reset(seed=3), await env.step("helpful"))


def test_misuse_is_named_and_closing_leaves_no_thread():
    env, threads = unicode_env(), set(threading.enumerate())
    with pytest.raises(ResetNeeded):
        env.step("early")
    with pytest.raises(SettingsError, match="'questoin'"):
        env.reset(options={"questoin": "?"})
    assert env.reset(options={"question": "Own {text}?"})[1]["question"] == "Own {text}?"
    with pytest.raises(TypeError, match="not int"):
        env.step(3)
    env.close()
    env.close()
    assert set(threading.enumerate()) <= threads


def test_one_seed_means_the_same_in_every_process():
    script = (
        "import clarify_env, tests.support.scripted as s\n"
        "env = clarify_env.ClarifyEnv(responder := s.ScriptedResponder(noise=1)); env.action_space.seed(0)\n"
        "print(ascii((env.reset(seed=0), env.step(env.action_space.sample())))); print(responder.drawn)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split(b"\n")
        for seed in "12"
    )
    assert first[0] == second[0]
    assert (int(first[1]), int(second[1])) == (32, 16)  # The second found the first one's cache key.


@pytest.mark.parametrize(
    "build",
    [
        lambda: SyncVectorEnv([unicode_env] * 2),
        lambda: AsyncVectorEnv([unicode_env] * 2, shared_memory=False),
        lambda: gymnasium.make_vec(ID, 2, responder=ScriptedResponder(), questions=[UNICODE]),
    ],
    ids=["sync", "async", "ours"],
)
def test_unicode_survives_vector_environments(build):
    envs = build()
    observations, _ = envs.reset(seed=0)
    assert all(UNICODE in observation for observation in observations)
    *_, infos = envs.step(("", f"confusing {UNICODE}"))
    envs.close()
    assert infos["clarification"][1] == f"confusing {UNICODE}"
    assert infos["delta_h_early"][1] == pytest.approx(-0.24, abs=0.01)  # Not cast to the first one's zero.


def test_shared_memory_is_refused_with_the_fix():
    with pytest.raises(ValueError, match="shared_memory=False"):
        AsyncVectorEnv([unicode_env])


def test_vector_episodes_run_together_and_restart_in_the_same_step():
    envs = ClarifyVectorEnv(3, responder=(responder := ScriptedResponder()), questions=["Why?"])
    first, _ = envs.reset(seed=0)
    observations, rewards, terminated, truncated, infos = envs.step(["helpful", "leaky", "confusing"])
    assert (rewards.tolist(), terminated.tolist(), truncated.any()) == (
        [1, 0, 0],
        [True, False, False],
        False,
    )
    assert (responder.most_in_flight, responder.drawn) == (3, 16 * 4)
    assert (observations[0], infos["turn"].tolist()) == (first[0], [0, 1, 1])
    assert infos["final_info"]["qualified"][0]


def test_next_step_autoreset_matches_gymnasiums_own():
    ours = ClarifyVectorEnv(2, autoreset_mode="NextStep", responder=ScriptedResponder(noise=1))
    theirs = SyncVectorEnv([lambda: ClarifyEnv(ScriptedResponder(noise=1))] * 2)
    assert ours.reset(seed=5)[0] == theirs.reset(seed=5)[0]
    for _ in range(6):
        mine, expected = (envs.step(("helpful", "confusing")) for envs in (ours, theirs))
        assert [list(part) for part in mine[:4]] == [list(part) for part in expected[:4]]


def test_a_failed_vector_step_advances_nothing_and_a_retry_samples_only_the_rest():
    envs = ClarifyVectorEnv(3, responder=(responder := ScriptedResponder()), questions=["Why?"])
    envs.reset(seed=0)
    responder.failures = [None, None, ResponderError("down")]
    with pytest.raises(ResponderError):
        envs.step(["confusing"] * 3)
    assert envs.step(["confusing"] * 3)[4]["turn"].tolist() == [1, 1, 1]
    assert responder.drawn == 16 * 4


def test_use_after_a_fork_is_refused_rather_than_left_hanging(monkeypatch):
    with unicode_env() as env:
        env.reset()
        monkeypatch.setattr(os, "getpid", lambda: -1)
        with pytest.raises(RuntimeError, match="in the child"):
            env.reset()


def test_numpy_seeds_mean_what_plain_ones_do():
    envs = ClarifyVectorEnv(4, responder=ScriptedResponder(), render_mode=None)
    assert envs.reset(seed=np.int64(3))[0] == envs.reset(seed=np.arange(3, 7))[0] == envs.reset(seed=3)[0]
