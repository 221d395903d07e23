"""Which model is behind an address: between commands, and in the middle of one."""

import asyncio
import os
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.cache import RolloutCache
from clarify_env.errors import LogprobsError, ResponderError
from clarify_env.responders import checkpoint, open_responder
from clarify_env.responders.checkpoint import files_fingerprint
from clarify_env.responders.server import connection, guard
from clarify_env.responders.server.calibration import Probe
from clarify_env.responders.server.template import Template
from clarify_env.responders.server.weights import SAME_MODEL_NATS, Labels, Sighting
from clarify_env.responders.server.wire import Tokenized
from tests.support.server import REQUEST, MockServer, describe, until

CHANGES = [
    ({"weights": 1}, "weights"),
    ({"drift": 0.4}, "weights"),
    ({"tempered": True}, "logprobs"),
    ({"preamble": "<|im_start|>human"}, "template"),
    ({"context": 100}, "context"),
]


def overwrite(path, content):
    """As `cp -p` does with a file of the same size and age."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # The clock of files ticks every few milliseconds.
        path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def weights(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text("{}")
    (path := folder / "model.safetensors").write_bytes(b"first")
    return path


@pytest.mark.parametrize("large", [False, True])
def test_a_fingerprint_follows_what_the_files_hold_and_not_their_age(weights, monkeypatch, large):
    monkeypatch.setattr(checkpoint, "_LARGE_BYTES", 4 if large else 99)
    first = files_fingerprint(weights.parent)
    overwrite(weights, b"other")
    assert files_fingerprint(weights.parent) != first
    weights.write_bytes(b"first")
    (weights.parent / "README.md").write_text("Notes")
    assert files_fingerprint(weights.parent) == first


def test_a_large_file_is_read_once(weights, monkeypatch):
    monkeypatch.setattr(checkpoint, "_LARGE_BYTES", 0)
    first = files_fingerprint(weights.parent)
    monkeypatch.delattr(checkpoint, "_hash")
    assert files_fingerprint(weights.parent) == first


async def test_a_local_servers_files_give_away_a_change_that_no_probe_can_see(weights):
    with MockServer(checkpoint=str(weights.parent), noise=0.05) as server:
        first = await describe(server)
        overwrite(weights, b"tuned")
        assert await describe(server) != first
        overwrite(weights, b"first")
        assert await describe(server) == first


async def test_a_relative_path_keeps_its_identity_wherever_the_client_starts(weights, monkeypatch):
    with MockServer(checkpoint="model") as server:
        first = await describe(server)
        monkeypatch.chdir(weights.parent.parent)
        assert await describe(server) == first
        overwrite(weights, b"tuned")
        assert await describe(server) != first


async def test_one_noisy_probe_does_not_cost_a_model_its_identity():
    def calm_down(_):
        if len(server.requests) > 5 + 5:
            server.drift = 0

    with MockServer() as server:
        first = await describe(server)
        server.drift, server.tamper = 0.4, calm_down
        assert await describe(server) == first
    assert len(server.requests) > 5 + 5


def label(labels, tolerances, last_try=True):
    """Of a sighting that lies this many tolerances from the one at 0."""
    probe = Probe(["a"], [[("a", -tolerances * SAME_MODEL_NATS)]])
    return labels.label("model", Sighting([probe], None, dated=False), last_try)


def test_a_noisy_check_is_repeated_even_if_it_resembles_another_stored_model():
    first, other = label(watching := Labels(), 0), label(Labels(), 1.5)
    assert first != other
    assert [label(watching, noise, last_try=False) for noise in (1.5, 0.1)] == [None, first]


def test_a_command_that_began_near_the_tolerance_keeps_its_label_but_cannot_creep():
    first, watching = label(Labels(), 0), Labels()
    assert [label(watching, drift) == first for drift in (0.9, 1.1, 1.8, 2.1)] == [True, True, True, False]


def test_a_false_alarm_leaves_no_label_to_spoil_the_resume():
    first = label(watching := Labels(), 0)
    assert label(watching, 1.2) != first
    assert label(Labels(), 0.8) == first


@given(st.dates(date(2020, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d %b %Y", "%A, %B %d, %Y", "%m/%d/%Y"]))
def test_a_template_is_the_same_on_any_day(day, form):
    def template(day, words="Today is"):
        text = f"{words} {day.strftime(form)}\u010aHello.".replace(" ", "\u0120")
        return Template.of(Tokenized([0], list(text)))

    assert template(day) == template(date(2026, 1, 1)) != template(day, "Today, 2")
    assert template(day).dated


@pytest.mark.parametrize(("change", "what"), CHANGES)
async def test_a_model_swapped_while_idle_is_refused_until_the_first_is_back(change, what):
    cache, request = RolloutCache(), replace(REQUEST, seed=0)
    with MockServer(noise=0.05) as server:
        responder = open_responder(server.url)
        await responder.sample(REQUEST)
    async with responder:
        await asyncio.sleep(0.01)  # The closed connections are noticed, so no request will fail.
        with replace(server, **change):
            for _ in range(2):
                with pytest.raises(ResponderError, match=f"has changed.*{what}"):
                    await cache.sample(responder, request)
        assert cache.size == 0
        with server:
            assert len(await cache.sample(responder, request)) == REQUEST.n


@pytest.mark.parametrize("top_logprobs", [0, 5])
@pytest.mark.parametrize("fault", ["drop", "502"])
async def test_a_model_swapped_under_requests_in_flight_answers_none_of_them(fault, top_logprobs):
    with MockServer() as server:
        async with open_responder(server.url) as responder:
            await responder.describe()
            server.faults, server.weights = [fault] * 3, 1
            draws = [responder.sample(replace(REQUEST, n=1, top_logprobs=top_logprobs)) for _ in range(3)]
            outcomes = await asyncio.gather(*draws, return_exceptions=True)
    assert all("has changed" in str(outcome) for outcome in outcomes)


async def test_no_rollout_is_paid_for_while_another_model_is_known_to_answer():
    with MockServer() as server:
        async with open_responder(server.url) as responder:
            await responder.describe()
            server.faults, server.weights = ["drop"], 1
            for _ in range(3):
                with pytest.raises(ResponderError, match="has changed"):
                    await responder.sample(REQUEST)
    dropped_and_repeated = 2
    assert sum(body["n"] == REQUEST.n for body in server.requests) == dropped_and_repeated


async def test_weights_loaded_in_place_are_noticed_by_the_routine_check(monkeypatch):
    with MockServer() as server:
        async with open_responder(server.url) as responder:
            await responder.sample(REQUEST)
            server.weights = 1
            monkeypatch.setattr(guard, "_ROUTINE_SECONDS", 1e-3)
            with pytest.raises(ResponderError, match="has changed"):
                await responder.sample(REQUEST)


async def test_a_restart_of_the_same_model_costs_one_check_even_with_no_state_folder(weights, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(weights))
    with MockServer(noise=0.05) as server:
        responder = open_responder(server.url)
        await responder.describe()
    await asyncio.sleep(0.01)
    with server:
        async with responder:
            await asyncio.gather(*(responder.sample(REQUEST) for _ in range(20)))
    assert len(server.requests) == 5 + 20 + 5


async def test_a_stalled_check_is_soon_repeated(monkeypatch):
    monkeypatch.setattr(connection, "_RECHECK_SECONDS", 0.3)
    with MockServer() as server:
        async with open_responder(server.url) as responder:
            await responder.describe()
            server.faults, server.latency = ["drop"], 0.05
            draw = asyncio.create_task(responder.sample(REQUEST))
            await until(lambda: len(server.requests) >= 5 + 2)
            server.faults += ["stall", "stall"]
            assert len(await draw) == REQUEST.n


async def test_weights_that_went_unseen_never_reach_the_cache():
    with MockServer(tamper=lambda reply: reply["choices"][0].pop("logprobs")) as server:
        async with open_responder(server.url) as responder:
            with pytest.raises(LogprobsError):
                await RolloutCache().sample(responder, REQUEST)
            server.tamper = None
            with pytest.raises(ResponderError, match="has changed"):
                await RolloutCache().sample(responder, REQUEST)
    assert RolloutCache().size == 0
