"""Adaptive rollouts: draw in waves, and stop once more rollouts are unlikely to change the verdict.

Every wave is awaited whole. Taking the first rollouts to finish would favour the short ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clarify_env.peaks import Peaks, mean_peaks
from clarify_env.reward import indicators
from clarify_env.settings import Settings

# Fixed draws make the rule a pure function of the rollouts seen; mirroring them centres them exactly.
_NORMAL = np.random.default_rng(0).standard_normal((3, 256))
_NORMAL = np.hstack((_NORMAL, -_NORMAL))


@dataclass(frozen=True)
class StoppingRule:
    """When to stop drawing. The defaults were tuned as `docs/performance.md` describes.

    Attributes:
        baseline_factor: The baseline's rollouts, as a multiple of `rollouts`. A whole group shares them.
        first_wave: Rollouts drawn before the first look.
        wave: Rollouts drawn between looks.
        accept: How likely it must be that all `rollouts` would qualify, to stop on a verdict that does.
        reject: The same for one that does not. It is stricter, as few clarifications qualify and an
            even-handed rule would miss many of them.
        prior_weight: How many rollouts' worth of trust goes to the baseline's spread.
    """

    baseline_factor: float = 1.25
    first_wave: int = 2
    wave: int = 2
    accept: float = 0.75
    reject: float = 0.9
    prior_weight: float = 8

    def baseline_size(self, settings: Settings) -> int:
        """How many rollouts the baseline gets."""
        return math.ceil(self.baseline_factor * settings.rollouts)

    def next_wave(self, baseline: Sequence[Peaks], drawn: Sequence[Peaks], settings: Settings) -> int:
        """How many more rollouts to draw; 0 once the verdict is settled or `rollouts` are drawn."""
        left = settings.rollouts - len(drawn)
        if not drawn:
            return min(self.first_wave, left)
        if left == 0 or self._settled(baseline, drawn, settings):
            return 0
        return min(self.wave, left)

    def _settled(self, baseline: Sequence[Peaks], drawn: Sequence[Peaks], settings: Settings) -> bool:
        """Whether, under a normal model, the full set of rollouts would very likely agree with these."""
        count = len(drawn)
        own, prior = np.cov(drawn, rowvar=False, ddof=0), np.cov(baseline, rowvar=False)
        spread = (count * own + self.prior_weight * prior) / (count - 1 + self.prior_weight)
        covariance = spread * (1 / count - 1 / settings.rollouts)
        variances, axes = np.linalg.eigh(covariance)
        deltas = np.subtract(mean_peaks(baseline), mean_peaks(drawn))
        outcomes = deltas[:, None] + (axes * np.sqrt(variances.clip(0))) @ _NORMAL
        early, late = indicators(outcomes, settings.late_test)
        chance = float(np.mean(early & late))
        return (
            chance >= self.accept
            if all(indicators(deltas, settings.late_test))
            else 1 - chance >= self.reject
        )
