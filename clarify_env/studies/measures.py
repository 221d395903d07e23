"""All that the studies keep of one prompt's rollouts."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import msgspec
import numpy as np

from clarify_env.grading import grade
from clarify_env.peaks import mean_peaks
from clarify_env.questions import Question
from clarify_env.rollout import Rollout
from clarify_env.scorer import Sample
from clarify_env.settings import Settings
from clarify_env.studies.curves import binned_entropy
from clarify_env.view.curves import Alignment, Trace

PeakPlaces = tuple[int, int, int]
"""A rollout's length, and the positions of its early and late peaks."""


class Measures(msgspec.Struct, frozen=True):
    """One question under one condition.

    Attributes:
        means: Means over its rollouts, by name. `accuracy` needs a gold answer, and `self_consistency`
            two rollouts.
        curves: Its binned entropy under each alignment.
    """

    means: dict[str, float]
    curves: dict[Alignment, list[float]]


def measure(question: Question, sample: Sample, settings: Settings) -> Measures:
    """Reduce a prompt's rollouts to a few hundred numbers, so that the rollouts need not be held."""
    peaks = [peak_places(rollout, settings) for rollout in sample.rollouts]
    grades = [grade(question, rollout.text, cut=rollout.cut) for rollout in sample.rollouts]
    early, middle, late = np.mean([stage_tokens(*each) for each in peaks], axis=0).tolist()
    means = {
        "tokens": sample.mean_tokens,
        "cut": sample.cut_share,
        "answered": fmean(each.prediction is not None for each in grades),
        "early_tokens": early,
        "middle_tokens": middle,
        "late_tokens": late,
        "early_share": fmean(position / length for length, position, _ in peaks),
        **mean_peaks(sample.peaks)._asdict(),
    }
    if len(grades) > 1:
        means["self_consistency"] = self_consistency([each.prediction for each in grades])
    if question.answer is not None:
        means["accuracy"] = fmean(each.correct for each in grades)
    return Measures(means, {axis: binned_entropy(sample.rollouts, axis) for axis in Alignment})


def peak_places(rollout: Rollout, settings: Settings) -> PeakPlaces:
    """Where a rollout's peaks are, as the reward finds them."""
    trace = Trace.of(rollout, settings)
    return trace.length, trace.early_position, trace.late_position


def self_consistency(predictions: Sequence[str | None]) -> float:
    """The share of rollouts that give the commonest answer. Those with no answer agree with nothing.

    >>> self_consistency(["A", "B", "A", None, None, None, None, None])
    0.25
    """
    votes = Counter(prediction.casefold() for prediction in predictions if prediction is not None)
    return max(votes.values(), default=0) / len(predictions)


def stage_tokens(length: int, early_peak: int, late_peak: int) -> tuple[int, int, int]:
    """The tokens up to and with the early peak, between the peaks, and from the late peak on.

    >>> stage_tokens(100, 20, 85)
    (20, 64, 16)
    """
    late = length - max(late_peak - 1, early_peak)  # Overlapping windows can put the late peak first.
    return early_peak, length - early_peak - late, late
