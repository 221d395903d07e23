import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clarify_env.reports import Estimate
from clarify_env.reports.intervals import bootstrap, proportion


def test_a_large_sample_gets_scipys_interval():
    random = np.random.default_rng(1)
    pure = random.lognormal(6, 1, 800)
    other = pure * random.lognormal(-0.1, 0.3, 800)
    ours = bootstrap(other, pure, of=np.divide)
    theirs = stats.bootstrap(
        (other, pure), lambda a, b, axis: a.mean(axis) / b.mean(axis), paired=True, method="percentile", rng=0
    )
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=0.004)


@pytest.mark.parametrize("n", [6, 15])
def test_small_samples_rarely_show_a_difference_that_is_not_there(n):
    samples = np.random.default_rng(n).normal(size=(400, n))
    assert np.mean([bootstrap(sample).side_of(0) != 0 for sample in samples]) < 0.085


def test_too_little_gives_no_interval_or_no_value():
    assert bootstrap([1, 2, 3, 4, 5]) == Estimate(3.0)
    assert bootstrap([]) is None
    assert bootstrap([1] * 9, [0] * 9, of=np.divide) is None


@given(st.lists(st.floats(0.1, 1e4), min_size=6, max_size=30))
def test_a_column_never_differs_from_itself(values):
    assert bootstrap(values, values, of=np.subtract).side_of(0) == 0


@given(st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_proportions_get_wilsons_interval(counts):
    ours, theirs = proportion(*counts), stats.binomtest(*counts).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs), abs=1e-9)
