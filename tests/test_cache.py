import asyncio
import json
import multiprocessing
import resource
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env import AsyncClarifyEnv, Question
from clarify_env.cache import RolloutCache
from clarify_env.chat import user
from clarify_env.concurrency import for_each
from clarify_env.errors import ResponderError, StorageError
from clarify_env.responders import Request
from clarify_env.rollout import Rollout, pack_rollouts, unpack_entropies, unpack_rollouts
from tests.support.scripted import ScriptedResponder


async def baseline(identity="one", **settings):
    responder = ScriptedResponder(noise=1, identity=identity)
    sample = await AsyncClarifyEnv(responder, **settings).scorer.baseline(Question("What is a PF?"))
    return sample.peaks, responder.drawn


async def test_cached_rollouts_stay_distinct_and_exact():
    (fresh, drawn), cached = await baseline(), await baseline()
    assert len(set(fresh)) == drawn == 16
    assert cached == (fresh, 0)


async def test_many_episodes_sample_a_baseline_once_even_if_the_first_fails():
    responder = ScriptedResponder()
    responder.failures = [ResponderError("down")]
    scorer = AsyncClarifyEnv(responder).scorer
    outcomes = await asyncio.gather(
        *(scorer.baseline(Question("?")) for _ in range(20)), return_exceptions=True
    )
    assert sum(isinstance(outcome, ResponderError) for outcome in outcomes) == 1
    assert responder.drawn == 16


@pytest.mark.parametrize(
    ("change", "drawn"),
    [
        ({"identity": "other"}, 16),
        ({"temperature": 0.6}, 16),
        ({"top_logprobs": 4}, 16),
        ({"max_tokens": 999}, 16),
        ({"templates": {"responder": "Q: $question $clarification"}}, 16),
        ({"smoothing_window": 5, "early_ratio": 0.4, "late_ratio": 0.2, "late_test": "absolute"}, 0),
        ({"rollouts": 8}, 0),
        ({"rollouts": 20}, 4),
    ],
)
async def test_only_what_changes_a_rollout_samples_again(tmp_path, change, drawn):
    await baseline()
    peaks, _ = await baseline(cache_dir=tmp_path / "cold", **change)
    assert await baseline(**change) == (peaks, drawn)


async def test_a_damaged_entry_is_drawn_again_and_a_foreign_file_is_named():
    fresh, path = await baseline(), RolloutCache().path
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE rollouts SET packed = substr(packed, 1, 99)")
    assert await baseline() == fresh
    path.write_text("not a database, but long enough to be taken for one")
    with pytest.raises(StorageError, match="choose another cache_dir"):
        await baseline()


def request(seed):
    return Request([user("?")], n=2, temperature=1, max_tokens=200, seed=10 * seed, top_logprobs=5)


def fill(folder, seeds, clear_every=None):
    """Ask for these keys at once, check each answer, and give the number of rollouts drawn."""
    cache, responder = RolloutCache(folder), ScriptedResponder(noise=1)

    async def ask(seed):
        expected = await ScriptedResponder(noise=1).sample(request(seed))
        assert pack_rollouts(await cache.sample(responder, request(seed))) == pack_rollouts(expected)
        if clear_every and seed % clear_every == 0:
            await asyncio.to_thread(cache.clear)

    asyncio.run(for_each(seeds, ask, at_once=8))
    return responder.drawn


def test_eight_processes_draw_each_rollout_once_and_outlast_clearing(tmp_path):
    orders = [np.random.default_rng(i).permutation(40).tolist() for i in range(8)]
    with ProcessPoolExecutor(8, multiprocessing.get_context("spawn")) as pool:
        assert sum(pool.map(fill, [tmp_path] * 8, orders)) == 2 * 40
        assert fill(tmp_path, range(40)) == 0
        assert sum(pool.map(fill, [tmp_path] * 8, orders, [8] * 8)) > 2 * 40
    with closing(sqlite3.connect(RolloutCache(tmp_path).path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@contextmanager
def no_file_grows_past(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_a_failed_write_loses_neither_what_was_stored_nor_what_was_drawn():
    cache, responder, large = RolloutCache(), ScriptedResponder(noise=1), replace(request(1), n=50)
    await cache.sample(responder, request(0))
    with no_file_grows_past(cache.size):
        with pytest.raises(StorageError, match="disk"):
            await cache.sample(responder, large)
        await cache.sample(responder, request(0))
    await cache.sample(responder, large)
    await RolloutCache().sample(responder, large)
    assert responder.drawn == 2 + 50


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.parametrize("words", [("clear", "--cache-dir", "mine"), ("--cache-dir", "mine", "clear")])
def test_the_command_shows_the_cache_and_clears_only_that_one(cli, tmp_path, words, damaged):
    assert "0 bytes" in cli("cache", "--cache-dir", "mine")[1]
    assert not (tmp_path / "mine").exists()
    fill("mine", range(3)), fill(None, range(3))
    path = tmp_path / "mine" / "rollouts.sqlite"
    if damaged:
        path.write_text("not a database, but long enough to be taken for one")
    shown = json.loads(cli("cache", "--cache-dir", "mine", "--json")[1])
    assert shown == {"path": str(path), "bytes": path.stat().st_size}
    assert cli("cache", *words)[0] == 0
    assert path.stat().st_size == 0
    assert (fill("mine", range(3)), fill(None, range(3))) == (6, 0)


@given(st.lists(st.tuples(st.text(), st.floats(0, 2, width=32))), st.text(), st.booleans())
def test_packing_loses_nothing(pairs, text, cut):
    tokens, entropy = [token for token, _ in pairs], [value for _, value in pairs]
    packed = pack_rollouts([Rollout(tokens, np.float32(entropy), text, 7, cut)])
    [back] = unpack_rollouts(packed)
    assert (back.tokens, back.entropy.tolist(), back.text, back.length, back.cut) == (
        tokens,
        entropy,
        text,
        7,
        cut,
    )
    assert unpack_entropies(packed)[0].tolist() == entropy
