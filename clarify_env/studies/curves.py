"""Section 2.2: entropy in bins along three axes, for one question and then over all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clarify_env.reports import Estimate
from clarify_env.reports.intervals import FEWEST_QUESTIONS, percentile_bounds, resampled_means
from clarify_env.rollout import Rollout
from clarify_env.view.curves import Alignment

Floats = NDArray[np.float64]

_SHARES = np.linspace(0, 1, 21)
# Eight tokens wide, and past 80 tokens 10% of the distance: a curve of 30,000 tokens is 73 numbers.
_DISTANCES = np.concatenate([np.arange(0, 80, 8), np.round(80 * 1.1 ** np.arange(130))])


def binned_entropy(rollouts: Sequence[Rollout], alignment: Alignment) -> list[float]:
    """The mean entropy in each bin that a rollout reaches. A cut rollout has no end to be aligned at."""
    relative, backwards = alignment is Alignment.RELATIVE, alignment is Alignment.END
    sums, sizes = np.zeros((2, len(_SHARES if relative else _DISTANCES) - 1))
    for rollout in rollouts:
        if backwards and rollout.cut:
            continue
        entropy, length = rollout.entropy[:: -1 if backwards else 1], len(rollout.entropy)
        edges = _SHARES * length if relative else np.minimum(_DISTANCES, length)
        running = np.concatenate(([0.0], entropy.cumsum(dtype=np.float64)))
        weight = 1 / length if relative else 1  # On the relative axis, long rollouts count no more.
        sums += weight * np.diff(np.interp(edges, np.arange(length + 1), running))
        sizes += weight * np.diff(edges)
    return np.round(sums[sizes > 0] / sizes[sizes > 0], 6).tolist()  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Trajectory:
    """The mean of the questions' curves, over the bins that half of them fill.

    Attributes:
        x: Each bin's centre: a share of the response, or tokens from its start, or (below 0) its end.
        questions: How many reach each bin.
        mean: Their mean entropy there.
        resampled: That mean in each bootstrap resample of the questions, which conditions share.
    """

    x: Floats
    questions: NDArray[np.int64]
    mean: Floats
    resampled: Floats

    @classmethod
    def of(cls, curves: Sequence[Sequence[float]], alignment: Alignment) -> Self:
        """Average what `binned_entropy` gave for each question."""
        lengths = np.array([len(curve) for curve in curves])
        width = int(np.median(lengths[lengths > 0])) if lengths.any() else 0
        if alignment is not Alignment.RELATIVE and width > 1:
            width -= 1  # A curve's last bin may hold a single token.
        reached = np.arange(width) < lengths[:, None]
        values = np.zeros(reached.shape)
        values[reached] = [value for curve in curves for value in curve[:width]]
        sums, counts = np.hsplit(resampled_means(np.hstack([values, reached])), 2)
        mean = values.sum(axis=0) / reached.sum(axis=0)
        resampled = np.divide(sums, counts, out=np.tile(mean, (len(sums), 1)), where=counts > 0)
        edges = (_SHARES if alignment is Alignment.RELATIVE else _DISTANCES)[: width + 1]
        centres = (edges[:-1] + edges[1:]) / (-2 if alignment is Alignment.END else 2)
        return cls(centres, reached.sum(axis=0), mean, resampled)

    def points(self) -> list[Estimate]:
        """Each bin's mean, with its own 95% interval."""
        bins = zip(self.mean, self.resampled.T, self.questions, strict=True)
        return [_estimate(*each) for each in bins]

    def peak_above(self, other: Self, within: float) -> Estimate | None:
        """How much higher this curve's top is than the other's, within a distance of the anchor."""
        width = min(len(self.x), len(other.x), max(1, int((abs(self.x) <= within).sum())))
        if not width:
            return None
        return _estimate(
            self.mean[:width].max() - other.mean[:width].max(),
            self.resampled[:, :width].max(axis=1) - other.resampled[:, :width].max(axis=1),
            min(self.questions[width - 1], other.questions[width - 1]),
        )


def _estimate(value: float, resampled: Floats, questions: int) -> Estimate:
    bounds = percentile_bounds(resampled, questions).tolist() if questions >= FEWEST_QUESTIONS else []
    return Estimate(float(value), *bounds)
