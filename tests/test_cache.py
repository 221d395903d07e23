import asyncio
import multiprocessing
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env import AsyncClarifyEnv, Question
from clarify_env.cache import RolloutCache
from clarify_env.errors import ResponderError, StorageError
from clarify_env.rollout import Rollout, pack_rollouts, unpack_entropies, unpack_rollouts
from tests.support.scripted import ScriptedResponder


async def baseline(identity="one", **settings):
    responder = ScriptedResponder(noise=1, identity=identity)
    sample = await AsyncClarifyEnv(responder, **settings).scorer.baseline(Question("What is a PF?"))
    return sample.peaks, responder.drawn


def baseline_in_a_process(folder):
    return asyncio.run(baseline(cache_dir=folder))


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


def test_processes_sample_a_baseline_once(tmp_path):
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as pool:
        peaks, drawn = zip(*pool.map(baseline_in_a_process, [tmp_path] * 8), strict=True)
    assert sum(drawn) == 16
    assert all(own == peaks[0] for own in peaks)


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
