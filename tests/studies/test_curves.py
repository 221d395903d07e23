import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarify_env.rollout import Rollout
from clarify_env.studies.curves import Trajectory, binned_entropy
from clarify_env.studies.measures import stage_tokens
from clarify_env.view.curves import Alignment


def rollout(entropy, cut=False):
    return Rollout([], np.array(entropy, np.float32), "", len(entropy), cut)


def test_the_three_alignments_by_hand():
    rollouts = [rollout([1] * 8 + [3] * 8), rollout([5] * 8), rollout([0] * 8, cut=True)]
    assert binned_entropy(rollouts, Alignment.START) == [2, 3]
    assert binned_entropy(rollouts, Alignment.END) == [4, 1]
    assert binned_entropy(rollouts, Alignment.RELATIVE) == pytest.approx([2] * 10 + [8 / 3] * 10)


@given(st.lists(st.floats(0, 1.5), min_size=1, max_size=200))
def test_relative_bins_keep_the_mean(entropy):
    bins = binned_entropy([rollout(entropy)], Alignment.RELATIVE)
    assert (len(bins), np.mean(bins)) == (20, pytest.approx(np.mean(entropy), abs=1e-5))


def test_a_curve_weighs_questions_alike_and_ends_where_half_have():
    curve = Trajectory.of([[1], [3, 4, 0], [5, 6, 9, 9], []], Alignment.END)
    assert (curve.x.tolist(), curve.mean.tolist(), curve.questions.tolist()) == ([-4, -12], [3, 5], [3, 2])


def test_bands_cover_the_truth_about_19_times_in_20():
    curves = np.random.default_rng(0).normal(size=(30, 130)).tolist()
    missed = [point.side_of(0) != 0 for point in Trajectory.of(curves, Alignment.START).points()]
    assert 0.01 < np.mean(missed) < 0.1


@given(st.integers(1, 50).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, n), st.integers(1, n))))
def test_stages_share_out_every_token(places):
    assert (sum(stage_tokens(*places)), min(stage_tokens(*places)) >= 0) == (places[0], True)
