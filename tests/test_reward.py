import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.entropy import smooth, token_entropy
from clarify_env.peaks import Peaks, early_end, find_peaks, late_start
from clarify_env.reward import both_indicators, judge
from clarify_env.settings import Settings

curves = st.lists(st.floats(0, 2, width=32), min_size=1, max_size=80)
windows = st.integers(0, 20).map(lambda half: 2 * half + 1)
rows = st.lists(st.floats(-30, 0), min_size=2, max_size=12)
samples = st.lists(
    st.builds(Peaks, st.integers(1, 500), *[st.floats(0, 2, width=32)] * 2), min_size=1, max_size=9
)


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ([0.1] * 5, math.log(5)),
        ([0.4, 0.2, 0.1, 0.05, 0.05], 1.875 * math.log(2)),
        ([0.01, 0.1, 0.1, 0.1, 0.1, 0.1], math.log(5)),  # A sampled token from outside the top five.
    ],
)
def test_entropy_by_hand(probabilities, expected):
    assert token_entropy(np.log([probabilities]))[0] == pytest.approx(expected)


@pytest.mark.parametrize("nothing", [-math.inf, -9999.0, -3.4e38])
def test_placeholders_for_minus_infinity_carry_no_weight(nothing):
    assert token_entropy([[-1, -1, nothing, nothing, nothing]])[0] == pytest.approx(math.log(2))


@given(rows, st.floats(-50, 50))
def test_entropy_is_bounded_and_ignores_order_and_offset(row, offset):
    [entropy] = token_entropy([row])
    assert 0 <= entropy <= math.log(min(5, len(row))) + 1e-6
    assert token_entropy([np.add(row[::-1], offset)])[0] == pytest.approx(entropy, abs=1e-5)


@given(curves, windows)
def test_smoothing_is_the_mean_of_the_positions_that_exist(curve, window):
    half = window // 2
    expected = [np.mean(curve[max(0, i - half) : i + half + 1]) for i in range(len(curve))]
    assert smooth(curve, window) == pytest.approx(expected, abs=1e-6)


@given(st.integers(1, 40_000), st.integers(1, 99))
def test_window_bounds_are_exact(length, percent):
    assert early_end(length, percent / 100) == max(1, length * percent // 100)
    assert late_start(length, percent / 100) == -(-length * (100 - percent) // 100)


def test_peaks_by_hand():
    # Smoothed: 1.5 1 3 2 2 3 3 4 1 1.5. The early window is 1..5 and the late one 7..10.
    entropy = [0, 3, 0, 6, 0, 0, 9, 0, 3, 0]
    assert find_peaks(entropy, Settings(smoothing_window=3)) == (3, 3, 4)
    assert find_peaks(entropy, Settings(smoothing_window=1)) == (4, 6, 9)


def test_a_rollout_of_one_token_is_both_peaks():
    assert find_peaks([0.25], Settings()) == (1, 0.25, 0.25)


@given(st.floats(0.125, 1.5, width=32), st.integers(1, 5000))
def test_a_flat_curve_peaks_at_its_first_token(height, length):
    assert find_peaks(np.full(length, height), Settings()) == (1, height, height)


@pytest.mark.parametrize(
    ("clarified", "early", "signed", "absolute"),
    [
        (Peaks(30, 0.75, 1.0), True, True, True),
        (Peaks(30, 0.75, 0.5), True, False, False),  # The late peak fell further than the early one.
        (Peaks(30, 0.75, 0.75), True, False, False),  # ... or just as far.
        (Peaks(30, 0.75, 1.5), True, True, False),  # It rose.
        (Peaks(40, 0.75, 1.0), False, True, True),
        (Peaks(30, 1.0, 1.0), False, False, False),
        (Peaks(30, 1.25, 1.0), False, False, True),
    ],
)
def test_indicators_by_hand(clarified, early, signed, absolute):
    baseline = [Peaks(20, 0.5, 1.5), Peaks(60, 1.5, 0.5)]
    verdict = judge(baseline, [clarified])
    assert (verdict.early, verdict.late) == (early, signed)
    assert judge(baseline, [clarified], "absolute").late is absolute
    assert both_indicators(verdict) == early * signed


@given(samples, samples)
def test_no_sample_beats_itself_and_two_never_beat_each_other(first, second):
    assert not judge(first, first[::-1]).early
    assert not (judge(first, second).early and judge(second, first).early)
