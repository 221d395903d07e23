"""Faults that users of model servers and response caches have reported, followed through a whole episode."""

from dataclasses import replace

import pytest

from clarify_env import AsyncClarifyEnv, Question, grade
from clarify_env.cache import RolloutCache
from clarify_env.errors import LogprobsError
from tests.support.server import MockServer

QUESTION = Question("What is a PF?", ("a power factor", "a page fault"), "B")


async def baseline(server, model="", **settings):
    """The question's baseline, and how many rollouts of it the server was asked for."""
    server.requests.clear()
    async with AsyncClarifyEnv(server.url + model, **settings) as env:
        sample = await env.scorer.baseline(QUESTION)
    return sample, sum(body.get("n", 1) for body in server.requests if QUESTION.text in str(body["messages"]))


async def test_reasoning_outside_the_content_is_measured_and_quoted_but_not_graded():
    """https://github.com/sgl-project/sglang/issues/25055"""
    reasoning = "The answer is A. " * 12

    def split_reasoning_off(reply):
        for choice in reply["choices"]:
            thought, label, answer = choice["message"]["content"].partition("Answer:")
            choice["message"] = {"reasoning_content": thought, "content": label + answer}

    with MockServer(reply=lambda _: f"{reasoning}Answer: B", tamper=split_reasoning_off) as server:
        async with AsyncClarifyEnv(server.url, rollouts=2) as env:
            episodes = [await env.episode(QUESTION, seed) for seed in range(8)]
            for episode in episodes:
                await episode.step("PF is a paging term.")
    turn = next(episode.turns[0] for episode in episodes if episode.turns[0].feedback_kind == "early")
    rollout = turn.score.clarified.rollouts[0]
    assert len(rollout.entropy) == 12 * 4 + 3
    assert "The answer is A. The answer is A." in turn.feedback
    assert grade(QUESTION, rollout.text).prediction == "B"


async def test_null_logprobs_fail_the_first_step_and_leave_nothing():
    """https://github.com/ollama/ollama/issues/13638"""

    def drop_logprobs(reply):
        for choice in reply["choices"]:
            choice["logprobs"] = None

    with MockServer(tamper=drop_logprobs) as server:
        async with AsyncClarifyEnv(server.url) as env:
            episode = await env.episode(QUESTION)
            with pytest.raises(LogprobsError, match="no logprobs"):
                await episode.step("PF is a paging term.")
    assert (episode.turns, RolloutCache().size) == ([], 0)
    assert all(body.get("n", 1) == 1 for body in server.requests)  # No baseline was paid for.


async def test_a_baseline_of_raw_logprobs_is_never_reused_for_tempered_ones():
    """https://github.com/vllm-project/vllm/issues/9453"""
    with MockServer() as raw:
        assert [(await baseline(raw))[1] for _ in range(2)] == [16, 0]
    with replace(raw, tempered=True) as tempered:
        assert [(await baseline(tempered))[1] for _ in range(2)] == [16, 0]


async def test_sixteen_distinct_rollouts_from_a_server_that_ignores_n():
    """https://github.com/abetlen/llama-cpp-python/issues/1906"""
    with MockServer(ignores_n=True) as server:
        sample, _ = await baseline(server)
    seeds = {body["seed"] for body in server.requests if QUESTION.text in str(body["messages"])}
    assert len({rollout.text for rollout in sample.rollouts}) == len(sample.peaks) == len(seeds) == 16


@pytest.mark.parametrize(
    ("change", "drawn"),
    [
        ({"model": "#other"}, 16),
        ({"temperature": 0.6}, 16),
        ({"reasoning_effort": "high"}, 16),
        ({"top_logprobs": 4}, 16),
        ({"max_tokens": 999}, 16),
        ({"smoothing_window": 3}, 0),
    ],
)
async def test_the_cache_key_holds_every_sampling_setting(change, drawn):
    """https://github.com/EleutherAI/lm-evaluation-harness/issues/3881"""
    settings = {"model": "#one", "reasoning_effort": "low"}
    with MockServer(models=("one", "other")) as server:
        before, _ = await baseline(server, **settings)
        after, asked = await baseline(server, **settings | change)
    assert asked == drawn
    assert drawn or after.peaks != before.peaks


async def test_another_endpoint_misses_the_cache():
    with MockServer() as one, MockServer() as other:
        assert [(await baseline(server))[1] for server in (one, other, one)] == [16, 16, 0]
