"""Faults that users of evaluation tools have reported."""

import pytest

from clarify_env import grade, load_questions
from clarify_env.errors import AgentError
from clarify_env.runs.summary import summarise
from tests.runs.test_runs import improving, play


@pytest.mark.parametrize("response", ["(B). ", "**B**", r"\boxed{B}"])
@pytest.mark.parametrize("listing", ["(A) this\n(B) that", "(A) this\n(B) that\n(D) a broken list"])
def test_dressed_letters_match_bbh_s_target(listing, response):
    """https://github.com/EleutherAI/lm-evaluation-harness/pull/2013"""
    [question] = load_questions([{"input": f"Which?\nOptions:\n{listing}", "target": "(B)"}])
    assert grade(question, response).correct
    assert not grade(question, response.replace("B", "A")).correct


@pytest.mark.parametrize("cache", ["warm", "cold"])
async def test_totals_after_a_restart_are_those_of_an_unbroken_run(tmp_path, cache):
    """https://github.com/UKGovernmentBEIS/inspect_ai/issues/2628"""
    whole = await play(tmp_path / "whole", cache_dir=tmp_path / "own")
    await play(tmp_path / "broken", limit=4, cache_dir=tmp_path / "warm")
    with pytest.raises(AgentError):  # The run stops in mid-episode, with baselines already drawn.
        await play(
            tmp_path / "broken",
            agent=lambda chat, info: improving(chat, info) if info["turn"] < 2 else None,
            cache_dir=tmp_path / "warm",
        )
    resumed = await play(tmp_path / "broken", cache_dir=tmp_path / cache)
    assert summarise(resumed.episodes) == summarise(whole.episodes)
