"""The two indicators (Eq. 5, 6, 9, 10) and the reward made of them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import msgspec
import numpy as np

from clarify_env.errors import SettingsError
from clarify_env.peaks import Peaks, mean_peaks

LateTest = Literal["signed", "absolute"]


class Verdict(msgspec.Struct, frozen=True):
    """How a clarification moved the peaks. Each delta is baseline minus clarified, so a drop is positive."""

    delta_p_early: float
    delta_h_early: float
    delta_h_late: float
    early: bool
    late: bool

    @property
    def qualified(self) -> bool:
        """Whether both tests passed."""
        return self.early and self.late


RewardFunction = Callable[[Verdict], float]


def indicators(deltas: Any, late_test: LateTest) -> tuple[Any, Any]:
    """Eq. 6 and 10 on three deltas, which may be numbers or arrays."""
    position, early_height, late_height = deltas
    late = abs(late_height) < abs(early_height) if late_test == "absolute" else late_height < early_height
    return (position > 0) & (early_height > 0), late


def judge(baseline: Sequence[Peaks], clarified: Sequence[Peaks], late_test: LateTest = "signed") -> Verdict:
    """Compare the mean peaks of two sets of rollouts.

    >>> judge([Peaks(40, 1.0, 0.5)], [Peaks(30, 0.75, 0.5)])
    Verdict(delta_p_early=10.0, delta_h_early=0.25, delta_h_late=0.0, early=True, late=True)
    """
    position, early_height, late_height = np.subtract(mean_peaks(baseline), mean_peaks(clarified)).tolist()
    early, late = indicators((position, early_height, late_height), late_test)
    return Verdict(position, early_height, late_height, early, late)


def standard_errors(baseline: Sequence[Peaks], clarified: Sequence[Peaks]) -> Peaks | None:
    """The standard error of each delta across rollouts; None where a side has only one.

    >>> standard_errors([Peaks(1, 0, 0), Peaks(7, 0, 0)], [Peaks(1, 0, 0), Peaks(9, 0, 0)]).early_position
    5.0
    """
    if min(len(baseline), len(clarified)) < 2:
        return None
    variances = [np.var(side, axis=0, ddof=1) / len(side) for side in (baseline, clarified)]
    return Peaks(*np.sqrt(np.add(*variances)).tolist())


def both_indicators(verdict: Verdict) -> float:
    """The default reward: the product of the two indicators."""
    return float(verdict.qualified)


def reward_of(verdict: Verdict, reward_fn: RewardFunction) -> float:
    """Apply a reward function, refusing a value that would poison a mean."""
    reward = float(reward_fn(verdict))
    if not math.isfinite(reward):
        raise SettingsError(f"reward_fn gave {reward} for {verdict}. A reward must be finite.")
    return reward


def reward_name(reward_fn: RewardFunction) -> str | None:
    """What a run folder records of a user's own reward function."""
    if reward_fn is both_indicators:
        return None
    return str(getattr(reward_fn, "__qualname__", type(reward_fn).__qualname__))
