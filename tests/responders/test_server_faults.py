"""A server that fails, and a user who gets its address, model or key wrong."""

import asyncio
import traceback
from dataclasses import replace

import pytest

from clarify_env.errors import ResponderError, ResponderUnavailableError, SettingsError
from clarify_env.responders import open_responder
from clarify_env.responders.server import connection
from clarify_env.responders.server.dialect import Dialect
from clarify_env.responders.server.wire import ServedModel
from clarify_env.rollout import pack_rollouts
from clarify_env.settings import ModelOptions
from tests.support.server import FAULTS, REQUEST, MockServer, describe, sample, until

KEY = "sk-very-secret"


async def test_a_bad_server_gives_the_rollouts_of_a_healthy_one():
    async def draw(server):
        async with open_responder(server.url, ModelOptions(timeout=0.3, retries=20)) as responder:
            requests = [replace(REQUEST, n=2, max_tokens=6, seed=10 * i) for i in range(100)]
            return [pack_rollouts(each) for each in await asyncio.gather(*map(responder.sample, requests))]

    with MockServer() as healthy, MockServer(fault_rate=0.2) as bad:
        assert await draw(bad) == await draw(healthy)
    assert bad.faults_served.keys() == set(FAULTS)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("429", "HTTP 429"), ("503", "HTTP 503"), ("drop", "broke"), ("cut", "broke"), ("stall", "time-out")],
)
async def test_a_lasting_fault_ends_with_its_cause_and_the_call_can_be_repeated(fault, cause):
    with MockServer(faults=[fault] * 2) as server:
        async with open_responder(server.url, ModelOptions(retries=1, timeout=0.25)) as responder:
            errors = await asyncio.gather(
                *(responder.sample(REQUEST) for _ in range(5)), return_exceptions=True
            )
            assert all(isinstance(e, ResponderUnavailableError) and cause in str(e) for e in errors)
            assert len(await responder.sample(REQUEST)) == REQUEST.n


async def test_retry_after_is_obeyed(monkeypatch):
    waits, wait = [], connection._wait
    monkeypatch.setattr(connection, "_wait", lambda state: waits.append(wait(state)) or 0)
    with MockServer(faults=["429"], retry_after="7") as server:
        await sample(server)
    assert waits == [7]


@pytest.mark.parametrize(
    "spoil",
    [lambda reply: reply.pop("choices"), lambda reply: reply["choices"][0].update(finish_reason="abort")],
)
async def test_an_unfinished_reply_is_never_a_rollout(spoil):
    with MockServer(tamper=spoil) as server, pytest.raises(ResponderUnavailableError):
        await sample(server, ModelOptions(retries=1))


async def test_a_server_that_goes_away_is_waited_for_but_a_wrong_address_is_not():
    with MockServer() as server:
        responder = open_responder(server.url)
        await responder.describe()
    async with responder:
        with pytest.raises(ResponderUnavailableError):
            await responder.sample(REQUEST)
    with pytest.raises(ResponderError, match="Cannot reach") as error:
        await describe(server)
    assert not isinstance(error.value, ResponderUnavailableError)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("/v1", "serves 'a', 'b'. Name one"),
        ("/v1#c", "but not 'c'"),
        ("", "ends in /v1"),
        ("#a", "ends in /v1"),
    ],
)
async def test_a_wrong_model_or_path(ending, cause):
    with MockServer(models=("a", "b")) as server:
        async with open_responder(server.url.removesuffix("/v1") + ending) as responder:
            with pytest.raises(ResponderError, match=cause):
                await responder.sample(REQUEST)
    assert not server.requests


async def test_cancelling_closes_the_requests_in_flight():
    with MockServer() as server:
        async with open_responder(server.url) as responder:
            server.latency = 60
            task = asyncio.create_task(responder.sample(replace(REQUEST, top_logprobs=0)))
            await until(lambda: server.in_flight == REQUEST.n)
            task.cancel()
            await until(lambda: server.in_flight == 0)


async def test_one_failed_part_cancels_the_others():
    with MockServer(faults=["stall", "stall", "stall", "402"]) as server:
        async with open_responder(server.url) as responder:
            with pytest.raises(ResponderError, match="HTTP 402"):
                await responder.sample(replace(REQUEST, top_logprobs=0))
            await until(lambda: server.in_flight == 0)


async def test_the_key_comes_from_the_named_variable_alone(monkeypatch):
    monkeypatch.delenv("CLARIFY_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    with MockServer(key=KEY) as server:
        with pytest.raises(ResponderError, match="Put the key in CLARIFY_API_KEY"):
            await describe(server)
        assert KEY not in repr(await describe(server, ModelOptions(api_key_env="OPENAI_API_KEY")))


@pytest.mark.parametrize("habits", [{"key": "another"}, {"faults": ["402"]}, {"faults": ["500"]}])
async def test_a_key_that_the_server_echoes_is_not_repeated(monkeypatch, habits):
    monkeypatch.setenv("CLARIFY_API_KEY", KEY)
    with MockServer(**habits) as server, pytest.raises(ResponderError) as error:
        await sample(server, ModelOptions(retries=0))
    assert KEY not in "".join(traceback.format_exception(error.value))


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        (f"http://me:{KEY}@127.0.0.1/v1", "NAME"),
        (f"http://127.0.0.1/v1?key={KEY}", "NAME"),
        (f"http://me:{KEY}/v1", "NAME"),
        ("http:///v1", "NAME"),
        ("http://127.0.0.1/v1", KEY),
    ],
)
def test_a_key_in_the_wrong_place_is_refused_without_being_shown(url, variable):
    with pytest.raises(SettingsError) as error:
        open_responder(url, ModelOptions(api_key_env=variable))
    assert KEY not in "".join(traceback.format_exception(error.value))


def test_a_key_of_any_shape_is_refused_in_the_url_but_a_models_name_is_not(monkeypatch):
    monkeypatch.setenv("CLARIFY_API_KEY", "open-sesame-42")
    with pytest.raises(SettingsError, match="credentials"):
        open_responder("http://127.0.0.1/open-sesame-42/v1")
    open_responder("http://127.0.0.1/v1#/models/hf_llama3_8b_instruct_merged_v2")


@pytest.mark.parametrize(
    ("reason", "changed", "dropped"),
    [
        ("top_k must be -1 (disable) or at least 1, got 0", {"top_k": -1}, set()),
        ("Unknown parameter: 'top_k'", {}, {"top_k"}),
        ("Extra inputs are not permitted", {}, {"top_k", "min_p", "repetition_penalty"}),
        ("Use 'max_completion_tokens' instead", {"max_completion_tokens": 200}, {"max_tokens"}),
        ("top_logprobs must be at most 5", {"top_logprobs": 5}, set()),
        ("'n' : number must be at most 2", {"n": 2}, set()),
        ("Only one completion is supported", {"n": 1}, set()),
    ],
)
def test_a_refusal_changes_only_what_it_is_about(reason, changed, dropped):
    dialect = Dialect.first_guess(ServedModel("m"), ModelOptions())
    body = dialect.body(REQUEST)
    kept = {name: value for name, value in body.items() if name not in dropped}
    assert dialect.after_refusal(body, reason).body(REQUEST) == kept | changed
