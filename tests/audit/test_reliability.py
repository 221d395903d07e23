"""The fitted agreement curve against the truth, in worlds whose effects are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.audit.reliability import agreement_curve, rollouts_needed
from clarify_env.reports import Estimate
from clarify_env.reward import indicators
from clarify_env.settings import Settings

MIXING = np.linalg.cholesky([[1, 0.3, 0], [0.3, 1, 0.2], [0, 0.2, 1]]).T
# Each question's true deltas, in standard deviations of one rollout.
WORLDS = {
    "no effect": lambda random, n: np.zeros((n, 3)),
    "a small effect on all": lambda random, n: np.tile([0.2, 0.2, 0], (n, 1)),
    "a clear effect on all": lambda random, n: np.tile([0.5, 0.5, 0], (n, 1)),
    "small, varied effects": lambda random, n: random.normal(0, 0.2, (n, 3)),
    "large, varied effects": lambda random, n: random.normal(0.3, 0.5, (n, 3)),
    "a large effect on half": lambda random, n: (random.random((n, 1)) < 0.5) * np.array([2, 2, 0]),
    "varied effects on half": lambda random, n: (random.random((n, 1)) < 0.5) * random.normal(0.5, 1, (n, 3)),
}


def mean_noise(random, count, rollouts=1):
    """Skewed, as real peak positions are."""
    return (random.gamma(4 * rollouts, 0.5 / rollouts, (count, 3)) - 2) @ MIXING


def true_agreement(world, rollouts, late_test="signed", trials=20_000):
    random = np.random.default_rng(1)
    effects = WORLDS[world](random, trials)
    deltas = (
        effects + mean_noise(random, trials, rollouts) - mean_noise(random, trials, rollouts) for _ in "ab"
    )
    first, second = (np.logical_and(*indicators(delta.T, late_test)) for delta in deltas)
    return max(0.5, np.mean(first == second))  # Only the simulation's noise can take it lower.


def fitted(world, seed, questions=30, late_test="signed"):
    random = np.random.default_rng(seed)
    pairs = []
    for effect in WORLDS[world](random, questions):
        units = random.uniform(0.5, 2) * np.array([50, 0.1, 0.1])
        pairs.append((units * mean_noise(random, 64), units * (mean_noise(random, 32) - effect)))
    return agreement_curve(pairs, Settings(late_test=late_test))


@pytest.mark.parametrize("world", WORLDS)
def test_the_curve_follows_the_truth(world):
    curves = [fitted(world, seed) for seed in range(12)]
    covered = []
    for size, tolerance in ((4, 0.04), (16, 0.04), (64, 0.08), (256, 0.11)):
        truth = true_agreement(world, size)
        assert np.mean([curve[size].value for curve in curves]) == pytest.approx(truth, abs=tolerance)
        covered += [curve[size].low <= truth <= curve[size].high for curve in curves]
    assert np.mean(covered) >= 0.85


@pytest.mark.parametrize("late_test", ["signed", "absolute"])
def test_the_rollouts_needed_are_those_that_give_the_reliability(late_test):
    needed = rollouts_needed(fitted("a clear effect on all", 0, 100, late_test), 0.9)
    assert true_agreement("a clear effect on all", needed.rollouts, late_test) >= 0.88
    assert true_agreement("a clear effect on all", needed.rollouts // 2, late_test) < 0.9


@pytest.mark.parametrize("world", ["no effect", "a large effect on half"])
def test_no_number_is_promised_where_none_suffices(world):
    assert true_agreement(world, 4096) < 0.85
    assert rollouts_needed(fitted(world, 0, 100), 0.9).rollouts is None


@given(st.lists(st.floats(0.5, 1), min_size=1, max_size=8), st.floats(0.51, 0.99))
def test_the_number_needed_is_the_first_from_which_the_curve_stays_up(shares, reliability):
    curve = {2**i: Estimate(share, share - 0.05, share + 0.05) for i, share in enumerate(shares)}
    low, rollouts, high = (
        getattr(rollouts_needed(curve, reliability), n) or 999 for n in ("low", "rollouts", "high")
    )
    assert low <= rollouts <= high
    assert all(share.value >= reliability for size, share in curve.items() if size >= rollouts)
    assert rollouts == 1 or curve[max(size for size in curve if size < rollouts)].value < reliability
