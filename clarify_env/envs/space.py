"""The space of all Unicode text."""

import string
from typing import Any

import gymnasium


class UnicodeText(gymnasium.Space[str]):
    """Any string.

    Gymnasium's `Text` admits only a listed alphabet, and `AsyncVectorEnv` silently garbles it in shared
    memory. Given this space, that class refuses to start and names the fix, `shared_memory=False`.
    """

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """A short string of random letters and spaces."""
        if mask is not None or probability is not None:
            raise ValueError("UnicodeText cannot sample with a mask or probabilities.")
        alphabet = list(string.ascii_lowercase + " \u00e9\u03b1\u4e2d")
        return "".join(self.np_random.choice(alphabet, size=self.np_random.integers(1, 33)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnicodeText)

    def __repr__(self) -> str:
        return "UnicodeText()"
