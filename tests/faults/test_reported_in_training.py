"""Faults that users of OpenRLHF's multi-turn agents have reported."""

from dataclasses import replace

import pytest

pytest.importorskip("transformers")

from clarify_env import AsyncClarifyEnv
from clarify_recipes.recipe import Training
from clarify_recipes.trajectory import PolicyChat, Trajectory
from tests.recipes.test_trajectory import TOKENIZER, rendered, said
from tests.support.scripted import ScriptedResponder


class Wordy(ScriptedResponder):
    def _rollout(self, request, seed):
        rollout = super()._rollout(request, seed)
        return replace(rollout, tokens=[token * 100 for token in rollout.tokens])


async def start(responder):
    env = AsyncClarifyEnv(responder, rollouts=2, require_label=True)
    return Trajectory(await env.episode("Why?", 0), PolicyChat(TOKENIZER, Training()))


@pytest.mark.parametrize("cut", [False, True], ids=["with the marker", "without"])
async def test_two_turns_join_as_the_template_renders_them(cut):
    """https://github.com/OpenRLHF/OpenRLHF/issues/1128"""
    trajectory = await start(responder := ScriptedResponder())
    for action in ("Clarification: confusing", "Clarification: leaky"):
        await trajectory.add(said(action, cut))
        assert trajectory.tokens == rendered(TOKENIZER, trajectory.episode.chat)
        assert f"{action}\n\n" in responder.requests[-1].messages[0]["content"]
    assert "im_end" not in str(responder.requests)


async def test_an_action_cut_before_its_label_scores_zero():
    """https://github.com/OpenRLHF/OpenRLHF/pull/1327"""
    trajectory = await start(responder := ScriptedResponder())
    await trajectory.add(said("It would be helpful to add this. Clarifi", cut=True))
    assert (trajectory.reward, trajectory.cut, responder.requests) == (0, True, [])


async def test_long_feedback_is_capped_so_that_the_next_turn_fits():
    """https://github.com/OpenRLHF/OpenRLHF/pull/1327"""
    trajectory = await start(Wordy())
    await trajectory.add(said("Clarification: confusing"))
    turn = trajectory.episode.turns[0]
    before_peak = "".join(turn.score.clarified.rollouts[turn.quote.rollout].tokens[: turn.quote.end])
    assert len(before_peak) > 4 * Training().context
    assert turn.quote.text == before_peak[-2000:]
    await trajectory.add(said("Clarification: helpful"))
    assert (trajectory.reward, trajectory.out_of_context) == (1, False)
