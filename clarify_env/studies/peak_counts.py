"""How often phrases fall beside one kind of peak, against what chance and position would give."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.special import ndtr

from clarify_env.peaks import early_end, late_start
from clarify_env.reports import Estimate
from clarify_env.reports.intervals import bootstrap
from clarify_env.settings import Settings
from clarify_env.studies.measures import PeakPlaces
from clarify_env.studies.phrases import Indices

Floats = NDArray[np.float64]
Stage = Literal["early", "late"]

_CHANCES = 3  # Anywhere alike; at other peaks' shares of the response; at their distances from its edge.
_NEIGHBOURS = 24  # The next shorter and the next longer rollouts that lend their peaks' positions.


class PeakCounts:
    """Adds up the questions, one at a time.

    A peak's segment is the smoothing window around it: the tokens whose entropy makes the peak.

    Args:
        stage: Which peak.
        everyone: The peaks of all rollouts, which show where such a peak tends to be.
        phrases: The size of the vocabulary.
        settings: The windows.
    """

    def __init__(
        self, stage: Stage, everyone: Sequence[PeakPlaces], phrases: int, settings: Settings
    ) -> None:
        self._stage, self._size, self._settings = stage, phrases, settings
        self._radius = settings.smoothing_window // 2
        self._lengths, early, late = np.array(sorted(everyone)).T
        self._peaks = early if stage == "early" else late
        self._rows: list[csr_array] = []
        self._tokens: list[Floats] = []
        self.inside, self.total = np.zeros((2, phrases))
        self._expected, self._squares, self._variance = np.zeros((3, _CHANCES, phrases))

    def add(self, rollouts: Sequence[tuple[PeakPlaces, Indices, Indices]]) -> None:
        """Count one question: each rollout's peaks, and what `Vocabulary.find` found in it."""
        near, chances, tokens = [], [], np.zeros(2)
        for (length, early, late), _, places in rollouts:
            peak = early if self._stage == "early" else late
            segment = abs(np.arange(1, length + 1) - peak) <= self._radius
            near.append(segment[places])
            chances.append(np.stack([np.full(length, segment.mean()), *self._cover(length)])[:, places])
            tokens += segment.sum(), length
        found = np.concatenate([phrases for _, phrases, _ in rollouts])
        chance = np.hstack(chances)
        inside, total = self._sums(found, [np.concatenate(near), np.ones(len(found))])
        expected = self._sums(found, chance)
        self._expected += expected
        self._squares += (inside - expected) ** 2
        self._variance += self._sums(found, chance * (1 - chance))
        self.inside, self.total = self.inside + inside, self.total + total
        self._rows.append(csr_array(np.concatenate([inside, total]).astype(np.float32)[None]))
        self._tokens.append(tokens)

    def p_values(self) -> tuple[Floats, Floats]:
        """One-sided, that each phrase is enriched; and that it is so by more than position explains.

        The spread is that of whole questions, or that of independent occurrences if that is larger.
        The second p-value is the largest of the three, so no one reading of "position" may explain it.
        """
        spread = np.sqrt(np.maximum(self._squares, self._variance) + 1e-9)
        p = ndtr((self._expected - self.inside) / spread)
        return p[0], p.max(axis=0)

    def ratios(self) -> tuple[Floats, Floats]:
        """Eq. 12 for each phrase, as counted and as position alone would make it. It may be infinite."""
        near, tokens = np.sum(self._tokens, axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            by_position = _enrichment(self._expected[1:].max(axis=0), self.total, near, tokens)
            return _enrichment(self.inside, self.total, near, tokens), by_position

    def estimates(self, phrases: Sequence[int]) -> list[Estimate | None]:
        """Eq. 12 with its interval, for a few phrases."""
        rows, tokens = vstack(self._rows).tocsc(), np.transpose(self._tokens)
        columns = (rows[:, [phrase, self._size + phrase]].toarray().T for phrase in phrases)
        return [bootstrap(*counts, *tokens, of=_enrichment) for counts in columns]

    def _cover(self, length: int) -> list[Floats]:
        """For each token, the share of like-sized rollouts' peaks whose segment would hold it here."""
        settings, positions = self._settings, np.arange(1, length + 1)
        shorter, no_longer = np.searchsorted(self._lengths, [length, length + 1])
        alike = slice(max(0, shorter - _NEIGHBOURS), no_longer + _NEIGHBOURS)
        peaks, lengths = self._peaks[alike], self._lengths[alike]
        if self._stage == "early":
            first, last, anchor, offsets = 1, early_end(length, settings.early_ratio), 0, peaks
        else:
            first, last, anchor, offsets = (
                late_start(length, settings.late_ratio),
                length,
                length,
                peaks - lengths,
            )
        # Entry i counts the peaks that would lie at or before position i.
        grid, covers = np.arange(length + 1), []
        within = np.clip(grid, first - 1, last)
        upper, lower = (
            np.minimum(positions + self._radius, length),
            np.maximum(positions - self._radius - 1, 0),
        )
        for places, axis in ((peaks / lengths, (grid + 0.5) / length), (offsets, grid - anchor)):
            up_to = np.searchsorted(np.sort(places), axis[within], side="right")
            covers.append((up_to[upper] - up_to[lower]) / (up_to[-1] - up_to[0]))
        return covers

    def _sums(self, found: Indices, weights: Sequence[NDArray[np.generic]] | Floats) -> Floats:
        return np.array([np.bincount(found, row, self._size) for row in weights], dtype=np.float64)


def _enrichment(inside: Floats, total: Floats, near: Floats, tokens: Floats) -> Floats:
    return (inside / near) / (np.maximum(total - inside, 0) / (tokens - near))
