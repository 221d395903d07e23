"""The outcomes of one responder on one benchmark, and the figures that come from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clarify_env.evaluation.benchmark import Benchmark
from clarify_env.evaluation.methods import Method, Prepared
from clarify_env.evaluation.outcome import Outcome
from clarify_env.questions import Question
from clarify_env.reports import Estimate
from clarify_env.reports.intervals import bootstrap, paired_shares, proportion

_MOST_ONE_SIDED_FAILURES = 0.05

Values = NDArray[np.float64]
"""One number for each question, or NaN where it has none."""


@dataclass(frozen=True)
class Entry:
    """One method's outcomes, in the order of the cell's questions.

    A failed response is wrong, and has no token counts.

    Attributes:
        agent_weight: P_o / P_r of Eq. 13, if the method has an agent and both are known.
    """

    method: Method
    prepared: Prepared
    outcomes: list[Outcome]
    agent_weight: float | None = None

    @cached_property
    def correct(self) -> Values:
        """1 or 0."""
        return np.array([outcome.correct for outcome in self.outcomes], dtype=float)

    @cached_property
    def tokens(self) -> Values:
        """T_r: what the responder generated, reasoning included."""
        return np.array([None if o.response.error else o.response.tokens for o in self.outcomes], dtype=float)

    @cached_property
    def prompt_tokens(self) -> Values:
        """What the responder read."""
        return np.array([outcome.response.prompt_tokens for outcome in self.outcomes], dtype=float)

    @cached_property
    def agent_tokens(self) -> Values:
        """T_o: what the agent generated."""
        return np.array([outcome.agent_tokens for outcome in self.outcomes], dtype=float)

    @cached_property
    def total_tokens(self) -> Values:
        """Eq. 13. It is unknown where an agent spent tokens whose weight is unknown."""
        if not self.agent_tokens.any():
            return self.tokens
        return self.tokens + self.agent_tokens * (self.agent_weight or np.nan)

    @property
    def accuracy(self) -> Estimate | None:
        """The share of right answers among the questions that have a gold one."""
        return proportion(float(np.nansum(self.correct)), int((~np.isnan(self.correct)).sum()))


@dataclass(frozen=True)
class Cell:
    """Every method on one responder and benchmark. The first entry is Pure."""

    responder: str
    benchmark: Benchmark
    questions: Sequence[Question]
    entries: Sequence[Entry]


@dataclass(frozen=True)
class Comparison:
    """Paired differences between two methods: in accuracy, and in tokens as a share of the second's."""

    accuracy: Estimate | None
    tokens: Estimate | None
    total_tokens: Estimate | None
    obstacle: str | None = None

    @classmethod
    def of(cls, entry: Entry, reference: Entry) -> "Comparison":
        """Compare on the questions that both answered, or say in `obstacle` why that would mislead."""
        ours_failed, theirs_failed = np.isnan(entry.tokens), np.isnan(reference.tokens)
        # Long responses are the ones that time out, so leaving many out would hide a saving.
        if (one_sided := (ours_failed != theirs_failed).mean()) > _MOST_ONE_SIDED_FAILURES:
            return cls(None, None, None, f"only one of the two failed on {one_sided:.0%} of the questions")
        answered = ~(ours_failed | theirs_failed)
        tokens = _relative_change(entry.tokens, reference.tokens)
        weighed = entry.agent_tokens.any()
        return cls(
            paired_shares(*known(entry.correct[answered], reference.correct[answered])),
            tokens,
            _relative_change(entry.total_tokens, reference.total_tokens) if weighed else tokens,
            "there are too few questions" if tokens is None or tokens.low is None else None,
        )


def known(*columns: Values) -> list[Values]:
    """The columns, without the questions that any of them lacks."""
    whole = ~np.isnan(columns).any(axis=0)
    return [column[whole] for column in columns]


def mean(values: Values) -> float | None:
    """The mean of those that are known."""
    [kept] = known(values)
    return float(kept.mean()) if len(kept) else None


def efficiency(accuracy: Estimate | None, tokens: float | None) -> float | None:
    """Eq. 11 on the paper's scale: 100 x accuracy in percent / mean tokens.

    >>> round(efficiency(Estimate(0.806), 2383.35), 2)
    3.38
    """
    return 100 * 100 * accuracy.value / tokens if accuracy and tokens else None


def _relative_change(ours: Values, theirs: Values) -> Estimate | None:
    return bootstrap(*known(ours, theirs), of=lambda our_mean, their_mean: our_mean / their_mean - 1)
