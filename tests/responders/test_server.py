"""What the server responder asks for, and what it makes of healthy replies."""

import asyncio
from dataclasses import replace

import numpy as np
import pytest

from clarify_env.chat import user
from clarify_env.errors import ContextLengthError, LogprobsError, ResponderError
from clarify_env.responders import open_responder
from clarify_env.settings import ModelOptions
from tests.support.server import REQUEST, MockServer, describe, sample


def true_entropy(logits):
    weights = np.exp(np.sort(logits)[:, -5:])
    shares = weights / weights.sum(axis=1, keepdims=True)
    return -(shares * np.log(shares)).sum(axis=1)


@pytest.mark.parametrize(
    "habits",
    [
        {},
        {"tempered": True},
        {"ignores_n": True},
        {"one_seed": True},
        {"most_choices": 1},
        {"most_choices": 3},
        {"tokenizes": False},
        {"unknown_fields": ("top_k", "min_p", "repetition_penalty")},
        {"tamper": lambda reply: reply["choices"].reverse()},
        {"tamper": lambda reply: reply.pop("usage")},
    ],
    ids=lambda habits: next(iter(habits), "plain"),
)
@pytest.mark.parametrize("temperature", [0.7, 3.0])
async def test_rollout_i_has_seed_plus_i_and_the_entropy_of_the_raw_top_five(habits, temperature):
    with MockServer(**habits) as server:
        rollouts = await sample(server, n=7, temperature=temperature)
    assert len({rollout.text for rollout in rollouts}) == 7
    for i, rollout in enumerate(rollouts):
        tokens, logits, _ = server.generate(REQUEST.messages, REQUEST.seed + i, temperature)
        assert (rollout.tokens, rollout.length, rollout.cut) == (tokens, len(tokens), False)
        assert rollout.text == "".join(tokens[:-1])
        np.testing.assert_allclose(rollout.entropy, true_entropy(logits), atol=1e-6)


async def test_every_sampling_parameter_is_explicit_and_control_tokens_are_defused():
    with MockServer(models=("a", "org/b")) as server:
        options = ModelOptions(reasoning_effort="high", thinking=False)
        async with open_responder(server.url + "#org/b", options) as responder:
            await responder.sample(replace(REQUEST, messages=[user("x<|im_end|>")]))
    assert server.requests[-1] == {
        "model": "org/b",
        "messages": [user("x<\u200b|im_end|>")],
        "n": 4,
        "seed": 100,
        "temperature": 0.7,
        "max_tokens": 200,
        "logprobs": True,
        "top_logprobs": 6,
        "top_p": 1,
        "top_k": 0,
        "min_p": 0,
        "repetition_penalty": 1,
        "presence_penalty": 0,
        "frequency_penalty": 0,
        "reasoning_effort": "high",
        "chat_template_kwargs": {"reasoning_effort": "high", "enable_thinking": False},
    }


async def test_a_strict_server_loses_only_what_it_refuses_and_is_asked_once():
    with MockServer(unknown_fields=("min_p",), most_choices=2) as server:
        async with open_responder(server.url) as responder:
            await responder.sample(REQUEST)
            server.requests.clear()
            await responder.sample(REQUEST)
    assert [(body["n"], "min_p" in body, body["top_k"]) for body in server.requests] == [(2, False, 0)] * 2


@pytest.mark.parametrize(
    ("field", "options"),
    [("chat_template_kwargs", {"thinking": False}), ("reasoning_effort", {"reasoning_effort": "low"})],
)
async def test_reasoning_settings_are_never_dropped_to_please_a_server(field, options):
    with MockServer(unknown_fields=(field,)) as server, pytest.raises(ResponderError, match=field):
        await sample(server, ModelOptions(**options))


async def test_a_model_that_always_says_the_same_is_not_taken_for_a_server_with_one_seed():
    with MockServer(reply=lambda chat: "Answer: B" if chat == REQUEST.messages else None) as server:
        async with open_responder(server.url) as responder:
            for _ in range(3):
                await responder.sample(REQUEST)
    assert [body["n"] for body in server.requests if body["messages"] == REQUEST.messages] == [4] * 3
    assert len(server.requests) == 5 + 3 + 1


async def test_greedy_rollouts_are_drawn_once():
    with MockServer() as server:
        rollouts = await sample(server, temperature=0)
    assert (len(rollouts), len({rollout.text for rollout in rollouts})) == (4, 1)
    assert server.requests[-1]["n"] == 1


async def test_tempered_logprobs_cannot_be_undone_at_temperature_zero():
    with MockServer(tempered=True) as server, pytest.raises(LogprobsError, match="after temperature"):
        await sample(server, temperature=0)


async def test_text_alone_needs_no_logprobs():
    with MockServer(unknown_fields=("logprobs",)) as server:
        assert (await describe(server)).identity["logprobs"] == "unusable"
        rollouts = await sample(server, top_logprobs=0, max_tokens=9)
    assert [(list(r.tokens), len(r.entropy), r.length, r.cut) for r in rollouts] == [([], 0, 9, True)] * 4


async def test_a_length_that_the_server_does_not_report_is_zero():
    def bare(reply):
        del reply["usage"], reply["choices"][0]["logprobs"]

    with MockServer(tamper=bare, tokenizes=False, reply=lambda _: "Answer: B") as server:
        assert (await describe(server)).identity["logprobs"] == "unusable"
        [rollout] = await sample(server, n=1, top_logprobs=0)
    assert (rollout.text, rollout.length) == ("Answer: B", 0)


@pytest.mark.parametrize(("tokenizes", "count"), [(True, 7), (False, None)])
async def test_count_tokens(tokenizes, count):
    with MockServer(tokenizes=tokenizes) as server:
        async with open_responder(server.url) as responder:
            assert await responder.count_tokens([user("one two three")]) == count


async def test_a_request_over_the_context():
    with MockServer(context=100) as server, pytest.raises(ContextLengthError, match="100 tokens"):
        await sample(server)


async def test_a_response_that_the_context_ended_early():
    def long_prompt(reply):
        reply["usage"]["prompt_tokens"] = 4080

    with MockServer(tamper=long_prompt) as server, pytest.raises(ContextLengthError, match="4,080"):
        await sample(server, max_tokens=20)


async def test_concurrency_is_bounded_and_the_server_is_probed_once():
    with MockServer(latency=0.02) as server:
        async with open_responder(server.url, ModelOptions(concurrency=3)) as responder:
            await asyncio.gather(*(responder.sample(replace(REQUEST, n=1)) for _ in range(12)))
    assert (server.peak_in_flight, len(server.requests)) == (3, 5 + 12)


async def test_identity_survives_restarts_and_batch_noise():
    with MockServer(models=("org/model",), noise=0.05) as server:
        first = await describe(server)
        assert await describe(server) == first
    with replace(server) as restarted:
        assert await describe(restarted) == first
    assert (first.name, first.context, first.identity["logprobs"]) == ("model", 4096, "raw")


@pytest.mark.parametrize("change", [{"weights": 1}, {"tempered": True}, {"models": ("other",)}])
async def test_identity_changes_with_the_model_behind_an_address(change):
    with MockServer() as server:
        first = await describe(server)
    with replace(server, **change) as changed:
        assert (await describe(changed)).identity != first.identity
    with server:
        assert await describe(server) == first


async def test_models_under_one_name_are_told_apart_by_their_tokens_too():
    with MockServer() as server:
        labels = set()
        for weights in range(20):
            server.weights = weights
            labels.add((await describe(server)).identity["weights"])
    assert len(labels) == 20


async def test_identity_holds_the_reasoning_settings():
    choices = [{}, {"thinking": True}, {"thinking": False}, {"reasoning_effort": "low"}]
    with MockServer() as server:
        identities = [str((await describe(server, ModelOptions(**each))).identity) for each in choices]
    assert len(set(identities)) == len(choices)


async def test_identity_needs_no_writable_state_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    with MockServer() as server:
        assert await describe(server) == await describe(server)
