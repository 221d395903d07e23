"""95% intervals. Questions are the independent unit: rollouts of one question are not."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri, stdtrit

from clarify_env.reports.report import Estimate

# Five differences share a sign by chance one time in 16, which no 95% interval may rest on.
FEWEST_QUESTIONS = 6
_RESAMPLES = 4000
_WEIGHTS_AT_ONCE = 2**21


def bootstrap(*columns: ArrayLike, of: Callable[..., Any] = lambda mean: mean) -> Estimate | None:
    """A function of the columns' means, with a seeded, paired bootstrap interval over their rows.

    Args:
        columns: Equally long, with one value for each question.
        of: Takes one mean for each column, as arrays over the resamples.

    Returns:
        None if there are no rows, or the value is not finite.

    >>> format(bootstrap([4, 5, 6, 7, 8, 9], [8, 10, 12, 14, 16, 18], of=lambda a, b: a / b - 1), ".0%")
    '-50% [-50%, -50%]'
    """
    rows = np.column_stack(columns).astype(np.float64)
    if not len(rows):
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(of(*rows.mean(axis=0)))
        if not np.isfinite(value):
            return None
        if len(rows) < FEWEST_QUESTIONS:
            return Estimate(value)
        low, high = percentile_bounds(of(*resampled_means(rows).T), len(rows))
    return Estimate(value, float(low), float(high)) if np.isfinite([low, high]).all() else Estimate(value)


def paired_shares(ours: ArrayLike, theirs: ArrayLike) -> Estimate | None:
    """The difference between two shares of the same questions, each given as ones and zeros.

    The resampled set holds one more win and one more loss than were seen. Without them, a few wins
    and no loss would pass for a sure gain, and full agreement for a proven tie.

    >>> format(paired_shares([1, 1, 1, 1] + [0] * 36, [0] * 40), ".2f")
    '0.10 [-0.02, 0.21]'
    """
    wins = np.subtract(ours, theirs, dtype=np.float64)
    if len(wins) < FEWEST_QUESTIONS:
        return bootstrap(wins)
    low, high = percentile_bounds(resampled_means(np.append(wins, [1, -1])[:, None])[:, 0], len(wins))
    return Estimate(float(wins.mean()), float(low), float(high))


def resampled_means(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The column means of each bootstrap resample of the rows. Equal row counts get equal resamples."""
    n, random = len(rows), np.random.default_rng(0)
    means = []
    for start in range(0, _RESAMPLES, batch := max(1, _WEIGHTS_AT_ONCE // n)):
        size = min(batch, _RESAMPLES - start)
        picks = random.integers(n, size=(size, n)) + n * np.arange(size)[:, None]
        means.append(np.bincount(picks.ravel(), minlength=size * n).reshape(size, n) @ rows / n)
    return np.concatenate(means)


def percentile_bounds(resampled: ArrayLike, n: int) -> NDArray[np.float64]:
    """Bounds along the first axis, widened as a t interval is: plain ones are too narrow at small n."""
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
    # Rounding keeps the error of a sum from passing for a difference from zero.
    values = np.round(np.asarray(resampled, dtype=np.float64), 12)
    return np.asarray(np.quantile(values, [tail, 1 - tail], axis=0, method="nearest"))


def proportion(successes: float, trials: float) -> Estimate | None:
    """A share of independent trials, with Wilson's interval, which stays honest at 0% and 100%.

    >>> format(proportion(0, 20), ".0%")
    '0% [0%, 16%]'
    """
    if not trials:
        return None
    share, z2 = successes / trials, float(ndtri(0.975)) ** 2
    centre = (successes + z2 / 2) / (trials + z2)
    half = (z2 * (trials * share * (1 - share) + z2 / 4)) ** 0.5 / (trials + z2)
    return Estimate(share, max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half)))
