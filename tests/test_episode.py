import asyncio

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from clarify_env import AsyncClarifyEnv, Question
from clarify_env.errors import ContextLengthError, ResponderError, UnscorableQuestionError
from clarify_env.feedback import early_quote
from clarify_env.peaks import Peaks
from clarify_env.rollout import Rollout
from clarify_env.settings import Settings
from tests.support.scripted import ScriptedResponder


async def start(question="What is a PF?", responder=None, **settings):
    responder = responder or ScriptedResponder()
    return await AsyncClarifyEnv(responder, **settings).episode(question, seed=0), responder


async def test_each_failure_gets_its_feedback_and_success_pays():
    episode, responder = await start()
    assert "What is a PF?" in episode.observation
    assert "scripted" in episode.observation
    assert not responder.requests

    observation, reward, terminated, _, info = await episode.step("Clarification: confusing")
    assert (reward, terminated, info["feedback_kind"], info["delta_p_early"]) == (0, False, "early", -20)
    assert info["early_prefix"] == "".join(f"t{i} " for i in range(1, 80))
    assert info["early_prefix"] in observation

    observation, reward, terminated, _, info = await episode.step("Clarification: leaky")
    assert (reward, terminated, info["reward_early"], info["reward_late"]) == (0, False, 1, 0)
    assert (observation, info["early_prefix"]) == (episode.group.scorer.templates.late_feedback, "")

    assert (await episode.step("Clarification: helpful"))[1:4] == (1.0, True, False)
    assert [request.n for request in responder.requests] == [16] * 4
    assert "leaky" not in responder.requests[-1].messages[0]["content"]
    with pytest.raises(ResetNeeded):
        await episode.step("again")


async def test_only_the_last_turn_pays_whatever_the_function():
    episode, _ = await start(max_turns=2, reward_fn=lambda verdict: verdict.delta_p_early)
    assert [(await episode.step(action))[1:3] for action in ("leaky", "confusing")] == [
        (0, False),
        (-20, True),
    ]


@pytest.mark.parametrize(
    "action", ["", "Clarification:", "!" * 5000, "Clarification: The answer is B.", "helpful"]
)
async def test_a_bad_action_uses_a_turn_and_no_rollouts(action):
    episode, responder = await start(require_label=True, max_turns=1, reward_fn=lambda _: 5)
    _, reward, terminated, _, info = await episode.step(action)
    assert (reward, terminated, info["feedback_kind"], info["scored"]) == (0, True, "format", False)
    assert not responder.requests


async def test_a_responder_failure_raises_and_the_step_can_be_retried():
    episode, responder = await start()
    responder.failures = [None, ResponderError("down")]
    with pytest.raises(ResponderError):
        await episode.step("helpful")
    _, reward, _, _, info = await episode.step("helpful")
    assert (reward, info["turn"], responder.drawn) == (1, 1, 32)


async def test_the_gold_answer_changes_nothing():
    seen = []
    for answer in ("A", "B"):
        episode, responder = await start(
            Question("Which?", ("x", "y"), answer), ScriptedResponder(1, None, answer)
        )
        seen.append((episode.observation, await episode.step("confusing"), responder.requests))
    assert seen[0] == seen[1]


async def test_turns_and_episodes_never_share_a_rollout_seed():
    responder = ScriptedResponder()
    group = await AsyncClarifyEnv(responder).group("What is a PF?")
    await asyncio.gather(*(group.episode(seed).play(lambda chat, info: "same") for seed in range(20)))
    seeds = [request.seed + i for request in responder.requests for i in range(request.n)]
    assert len(set(seeds)) == len(seeds) == 16 * 61


@pytest.mark.parametrize(("context", "cap"), [(None, 32_768), (100_000, 32_768), (8192, 8192 - 15 - 512)])
async def test_baseline_and_clarified_rollouts_share_one_cap(context, cap):
    episode, responder = await start(responder=ScriptedResponder(context=context))
    await episode.step("helpful " * 50)
    assert [request.max_tokens for request in responder.requests] == [cap, cap]


async def test_a_mostly_cut_baseline_is_an_error_unless_the_user_set_the_cap():
    episode, _ = await start(responder=ScriptedResponder(context=300))
    with pytest.raises(UnscorableQuestionError, match=r"100% .* set max_tokens"):
        await episode.step("helpful")
    episode, _ = await start(responder=ScriptedResponder(context=300), max_tokens=140)
    assert (await episode.step("helpful")).info["baseline_cut_share"] == 1


async def test_what_does_not_fit_the_context_is_refused():
    episode, _ = await start("word " * 1000, ScriptedResponder(context=1000))
    with pytest.raises(ContextLengthError):
        await episode.step("helpful")
    episode, _ = await start(responder=ScriptedResponder(context=1000), max_clarification_chars=999)
    assert "too long for the model's context" in (await episode.step("x " * 400)).observation


@pytest.mark.parametrize(
    ("positions", "limit", "expected"),
    [
        ([9, 2, 6], 99, (2, 0, 5, "abcde")),
        ([9, 2, 6, 7], 99, (2, 0, 5, "abcde")),
        ([1, 1, 1], 99, (1, 0, 3, "abc")),  # At least half a window.
        ([9], 2, (0, 6, 8, "gh")),
    ],
)
def test_feedback_quotes_the_median_rollout_up_to_its_peak(positions, limit, expected):
    rollouts = [Rollout(list("abcdefghij"), np.zeros(10), "", 10, False)] * len(positions)
    settings = Settings(smoothing_window=5, max_feedback_chars=limit)
    assert early_quote(rollouts, [Peaks(p, 0, 0) for p in positions], settings) == expected


@pytest.mark.parametrize(("max_tokens", "together"), [(None, 1), (500, 2)])
async def test_a_step_samples_beside_its_baseline_only_if_that_cannot_be_refused(max_tokens, together):
    episode, responder = await start(max_tokens=max_tokens)
    responder.waits_for_company = together > 1
    assert (await asyncio.wait_for(episode.step("helpful"), 60)).reward == 1
    assert (responder.most_in_flight, responder.drawn) == (together, 32)
