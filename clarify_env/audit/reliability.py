"""How often two fresh verdicts would agree with more or fewer rollouts than were drawn.

Taking each question's measured effect as true would turn noise into effects, and promise that enough
rollouts settle even a text that does nothing. So the distribution of true effects is fitted through the
noise, as a mixture over candidate effects (empirical Bayes), and agreement is simulated under that fit.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax, stdtrit

from clarify_env.audit.deals import Floats
from clarify_env.peaks import Peaks
from clarify_env.reports import Estimate
from clarify_env.reports.intervals import FEWEST_QUESTIONS
from clarify_env.reward import indicators
from clarify_env.settings import Settings

# From a quarter of `rollouts` to 16 times as many. Past that, effects too small to see here would decide.
_MULTIPLES = 2 ** (np.arange(-4, 9) / 2)
_CANDIDATE_QUESTIONS = 100
_FIT_ERROR = 0.02  # The fit's own bias, which resampling cannot see. Without it the band is too narrow.
_ITERATIONS, _RESAMPLES, _SIMULATIONS = 40, 200, 1024

Curve = Mapping[int, Estimate]


class Needed(NamedTuple):
    """A number of rollouts and its interval. None means that no number on the curve suffices."""

    rollouts: int | None
    low: int | None
    high: int | None


def agreement_curve(pairs: Sequence[tuple[Sequence[Peaks], Sequence[Peaks]]], settings: Settings) -> Curve:
    """The chance that two verdicts agree, by rollouts a side; empty with too few questions.

    Args:
        pairs: Each question's bare and clarified rollouts, at least two of each.
        settings: Give `rollouts` and the late test. The curve is always that of the fixed rule.
    """
    if (count := len(pairs)) < FEWEST_QUESTIONS:
        return {}
    sizes = np.unique(np.round(settings.rollouts * _MULTIPLES).clip(1)).astype(int).tolist()
    effects, errors, noises = map(np.array, zip(*(_standardised(*pair) for pair in pairs), strict=True))
    # The first row is the questions as they are, and the others are resamples of them.
    resamples = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    weights = np.vstack([np.ones(count), resamples])
    noisy = noises.any(axis=(1, 2))
    agreeing = np.outer(weights[:, ~noisy].sum(axis=1), np.ones(len(sizes)))
    if noisy.any():
        candidates, members = _fit(effects[noisy], errors[noisy].mean(axis=0), weights[:, noisy])
        agreeing += members @ _agreement(candidates, noises[noisy].mean(axis=0), sizes, settings)
    shares = agreeing / count
    half = stdtrit(count - 1, 0.975) * shares[1:].std(axis=0) + _FIT_ERROR
    bounds = np.clip([shares[0], shares[0] - half, shares[0] + half], 0.5, 1)
    return {size: Estimate(*column) for size, column in zip(sizes, bounds.T.tolist(), strict=True)}


def rollouts_needed(curve: Curve, reliability: float) -> Needed:
    """The fewest rollouts from which the curve, and each edge of its band, stays at `reliability` or above.

    >>> rollouts_needed({8: Estimate(0.8, 0.7, 0.9), 16: Estimate(0.9, 0.8, 1.0)}, 0.9)
    Needed(rollouts=16, low=8, high=None)
    """

    def fewest(edge: str) -> int | None:
        short = max((size for size, share in curve.items() if getattr(share, edge) < reliability), default=0)
        return min((size for size in curve if size > short), default=None)

    return Needed(fewest("value"), fewest("high"), fewest("low"))


def _standardised(bare: Sequence[Peaks], clarified: Sequence[Peaks]) -> tuple[Floats, Floats, Floats]:
    """A question's deltas, their covariance as measured, and that of one rollout a side, in common units."""
    sides = np.array(bare), np.array(clarified)
    # Centring on a member first leaves equal rollouts a spread of exactly 0.
    spreads = [np.cov(side - side[0], rowvar=False) for side in sides]
    noise = spreads[0] + spreads[1]
    heights = (noise[1, 1] + noise[2, 2]) / 2  # The late test compares the two, so they share a unit.
    unit = np.sqrt([noise[0, 0], heights, heights]).clip(1e-6)
    error = spreads[0] / len(bare) + spreads[1] / len(clarified)
    deltas = sides[0].mean(axis=0) - sides[1].mean(axis=0)
    return deltas / unit, error / np.outer(unit, unit), noise / np.outer(unit, unit)


def _fit(effects: Floats, error: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Candidate true effects, and how many questions have each, by EM, for each row of weights."""
    # A row's candidates: no effect, the row's own mean, and some questions' effects, whole and shrunk.
    means = weights @ effects / weights.sum(axis=1, keepdims=True).clip(1)
    some = np.random.default_rng(0).permutation(effects)[:_CANDIDATE_QUESTIONS]
    candidates = np.vstack([np.zeros(3), means, some, (some + means[0]) / 2])
    rows = len(weights)
    # Against overfitting, the first two each start with one question's worth of belief.
    prior = np.hstack([np.ones((rows, 1)), np.eye(rows), np.zeros((rows, 2 * len(some)))])
    members = np.hstack([np.zeros((rows, 1 + rows)), np.full((rows, 2 * len(some)), 0.5)])

    gaps = effects[:, None] - candidates
    precision = np.linalg.inv(error + 1e-9 * np.eye(3))
    likelihood = softmax(-((gaps @ precision) * gaps).sum(axis=2) / 2, axis=1).clip(1e-30)
    for _ in range(_ITERATIONS):
        mixture = members + prior
        members = mixture * ((weights / (mixture @ likelihood.T)) @ likelihood)
    return candidates, members


def _agreement(effects: Floats, noise: Floats, sizes: Sequence[int], settings: Settings) -> Floats:
    """For each effect and size, the chance that two verdicts agree, with normal errors."""
    variances, axes = np.linalg.eigh(noise)
    normal = np.random.default_rng(0).standard_normal((3, _SIMULATIONS))
    errors = (axes * np.sqrt(variances.clip(0))) @ np.hstack((normal, -normal))
    tests = (indicators(effects.T[..., None] + errors[:, None] / n**0.5, settings.late_test) for n in sizes)
    paid = np.array([(early & late).mean(axis=1) for early, late in tests]).T
    return np.asarray(paid**2 + (1 - paid) ** 2)
