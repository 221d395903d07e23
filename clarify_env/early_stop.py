"""The paper's Early-Stop rule: end a response once its entropy has stayed low for a while."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class EarlyStop:
    """Stop after `patience` tokens in a row whose entropy is below `threshold`.

    >>> EarlyStop(threshold=0.5, patience=2).length_at_stop([0.1, 0.9, 0.1, 0.1, 0.9])
    4
    """

    threshold: float
    patience: int = 50

    def calm_after(self, calm: int, entropy: float) -> int:
        """The length of the run of calm tokens, given its length before a token and that token's entropy."""
        return calm + 1 if float(entropy) < self.threshold else 0

    def length_at_stop(self, entropies: Iterable[float], calm: int = 0) -> int | None:
        """How many of these tokens the rule lets through, or None if it does not stop them."""
        for length, entropy in enumerate(entropies, 1):
            if (calm := self.calm_after(calm, entropy)) >= self.patience:
                return length
        return None
