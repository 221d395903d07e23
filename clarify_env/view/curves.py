"""Smoothed entropy with its windows and peaks, laid along one of the paper's three axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from clarify_env.entropy import smooth
from clarify_env.peaks import Peaks, early_end, find_peaks, late_start
from clarify_env.rollout import Rollout
from clarify_env.settings import Settings


class Alignment(StrEnum):
    """How rollouts of different lengths share an axis (the paper's Figure 3)."""

    RELATIVE = "relative"
    START = "start"
    END = "end"

    @property
    def caption(self) -> str:
        """What the axis counts."""
        return "relative position" if self is Alignment.RELATIVE else f"tokens from the {self}"

    def place(self, position: Any, length: int) -> Any:
        """Where on the axis a token, or an array of them, lies. Positions count from 1.

        >>> [alignment.place(30, 120) for alignment in Alignment]
        [0.25, 30, -90]
        """
        if self is Alignment.RELATIVE:
            return position / length
        return position if self is Alignment.START else position - length

    def position(self, x: float, length: int) -> int:
        """The token nearest to a place on the axis."""
        first, last = self.place(0, length), self.place(length, length)
        return min(max(round(float((x - first) / (last - first)) * length), 1), length)


@dataclass(frozen=True, eq=False)
class Trace:
    """One rollout as the reward reads it."""

    rollout: Rollout
    smoothed: NDArray[np.float32]
    peaks: Peaks
    early_end: int
    late_start: int

    @classmethod
    def of(cls, rollout: Rollout, settings: Settings) -> Self:
        """Read a rollout under a run's settings."""
        entropy = rollout.entropy
        return cls(
            rollout,
            smooth(entropy, settings.smoothing_window),
            find_peaks(entropy, settings),
            early_end(len(entropy), settings.early_ratio),
            late_start(len(entropy), settings.late_ratio),
        )

    @property
    def length(self) -> int:
        """The number of tokens."""
        return len(self.smoothed)

    @property
    def early_position(self) -> int:
        """The token at the early peak."""
        return int(self.peaks.early_position)

    @property
    def late_position(self) -> int:
        """The token at the late peak. The reward reads only that peak's height."""
        return self.late_start + int(self.smoothed[self.late_start - 1 :].argmax())


class Stage(NamedTuple):
    """A window on the axis, and its peak."""

    start: float
    end: float
    peak: float
    height: float


class Curve(NamedTuple):
    """What a chart shows of one side."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    early: Stage
    late: Stage


def mean_curve(traces: Sequence[Trace], alignment: Alignment) -> Curve:
    """The mean, at each place, of the rollouts that reach it.

    Peaks are found in each rollout and then averaged, as in the reward, so they lie above this curve.
    """
    longest = max(trace.length for trace in traces)
    x = alignment.place(np.arange(1.0, longest + 1), longest)
    beyond = None if alignment is Alignment.RELATIVE else np.nan
    curves, stages = [], []
    for trace in traces:
        length = trace.length
        places = alignment.place(np.arange(1.0, length + 1), length)
        curves.append(np.interp(x, places, trace.smoothed, beyond, beyond))
        early = alignment.place(np.array([0, trace.early_end, trace.early_position]), length)
        late = alignment.place(np.array([trace.late_start, length, trace.late_position]), length)
        stages.append([[*early, trace.peaks.early_height], [*late, trace.peaks.late_height]])
    early, late = np.mean(stages, axis=0).tolist()
    return Curve(x, np.nanmean(curves, axis=0), Stage(*early), Stage(*late))
