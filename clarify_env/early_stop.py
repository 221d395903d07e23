"""The paper's Early-Stop rule: end a response once its entropy has stayed low for a while."""

from collections.abc import Iterable
from dataclasses import dataclass

from clarify_env.errors import SettingsError


@dataclass(frozen=True, slots=True)
class EarlyStop:
    """Stop after `patience` tokens in a row whose entropy is below `threshold`.

    >>> EarlyStop(threshold=0.5, patience=2).length_at_stop([0.1, 0.9, 0.1, 0.1, 0.9])
    4
    """

    threshold: float
    patience: int = 50

    def __post_init__(self) -> None:
        if self.patience < 1:
            raise SettingsError(f"An early stop's patience must be at least 1, not {self.patience}.")

    def calm_after(self, calm: int, entropy: float) -> int:
        """The length of the run of calm tokens, given its length before a token and that token's entropy."""
        return calm + 1 if float(entropy) < self.threshold else 0

    def length_at_stop(self, entropies: Iterable[float]) -> int | None:
        """How many of these tokens the rule lets through, or None if it does not stop them."""
        return Watch(self).see(entropies)


class Watch:
    """The rule following one response, whose tokens arrive a few at a time."""

    def __init__(self, rule: EarlyStop) -> None:
        self._rule = rule
        self._length = self._calm = 0

    def see(self, entropies: Iterable[float]) -> int | None:
        """Take the next tokens' entropies. Once the rule has fired, give the length at which it did."""
        for entropy in entropies:
            if self._calm < self._rule.patience:
                self._length += 1
                self._calm = self._rule.calm_after(self._calm, entropy)
        return self._length if self._calm >= self._rule.patience else None
