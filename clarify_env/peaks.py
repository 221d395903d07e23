"""The early and late entropy peaks of a rollout (Eq. 3, 7) and their means (Eq. 4, 8)."""

import math
from collections.abc import Sequence
from fractions import Fraction
from statistics import fmean
from typing import NamedTuple

from numpy.typing import ArrayLike

from clarify_env.entropy import smooth
from clarify_env.settings import Settings


class Peaks(NamedTuple):
    """The three statistics that the reward reads. Positions count tokens from 1; heights are nats."""

    early_position: float
    early_height: float
    late_height: float


def early_end(length: int, early_ratio: float) -> int:
    """The last position of the early window: floor(alpha T), and at least 1.

    >>> early_end(100, 0.29), early_end(1, 0.5)  # In floats, 0.29 * 100 is just under 29.
    (29, 1)
    """
    return max(1, math.floor(Fraction(str(early_ratio)) * length))


def late_start(length: int, late_ratio: float) -> int:
    """The first position of the late window: ceil((1 - gamma) T).

    >>> late_start(10, 0.7), late_start(1, 0.3)  # In floats, (1 - 0.7) * 10 is just over 3.
    (3, 1)
    """
    return math.ceil((1 - Fraction(str(late_ratio))) * length)


def find_peaks(entropy: ArrayLike, settings: Settings) -> Peaks:
    """Eq. 3 and 7 on one rollout's entropy. The first of equal maxima is the peak.

    >>> find_peaks([1, 4, 4, 9, 0, 2], Settings(smoothing_window=1))
    Peaks(early_position=2, early_height=4.0, late_height=2.0)
    """
    curve = smooth(entropy, settings.smoothing_window)
    if not len(curve):
        raise ValueError("A rollout of no tokens has no peaks.")
    early = curve[: early_end(len(curve), settings.early_ratio)]
    late = curve[late_start(len(curve), settings.late_ratio) - 1 :]
    return Peaks(int(early.argmax()) + 1, float(early.max()), float(late.max()))


def mean_peaks(peaks: Sequence[Peaks]) -> Peaks:
    """Eq. 4 and 8: peaks are found in each rollout first, then averaged.

    >>> mean_peaks([Peaks(2, 1.0, 0.5), Peaks(5, 0.5, 0.5)])
    Peaks(early_position=3.5, early_height=0.75, late_height=0.5)
    """
    return Peaks(*map(fmean, zip(*peaks, strict=True)))
