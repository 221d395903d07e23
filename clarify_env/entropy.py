"""Token entropy (Eq. 2) and its smoothing."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# exp() of this is 0 in float64, so -inf and servers' placeholders for it all carry no weight.
_LOWEST_LOGPROB = -1e4


def token_entropy(logprobs: ArrayLike, top_k: int = 5) -> NDArray[np.float32]:
    """Eq. 2 in nats, over each row's `top_k` most probable tokens, renormalised over those.

    Rows need not be sorted or normalised, so logits will do. Pad short rows with -inf.

    >>> token_entropy(np.log([[0.3, 0.01, 0.3], [0.9, 0.05, 0.05]]), top_k=2).round(3)
    array([0.693, 0.206], dtype=float32)
    """
    top = np.sort(np.asarray(logprobs, dtype=np.float64), axis=-1)[..., -top_k:]
    gaps = np.maximum(top - top[..., -1:], _LOWEST_LOGPROB)
    weights = np.exp(gaps)
    total = weights.sum(axis=-1)
    return np.asarray(np.log(total) - (weights * gaps).sum(axis=-1) / total, dtype=np.float32)


def smooth(entropy: ArrayLike, window: int = 33) -> NDArray[np.float32]:
    """The operator S of Eq. 3: a centred mean over the positions of an odd window that exist.

    >>> smooth([0, 3, 0, 6], window=3)
    array([1.5, 1. , 3. , 3. ], dtype=float32)
    """
    values = np.asarray(entropy, dtype=np.float64)
    sums = np.concatenate(([0.0], values.cumsum()))
    positions = np.arange(len(values))
    starts = np.maximum(positions - window // 2, 0)
    ends = np.minimum(positions + window // 2 + 1, len(values))
    # Rounding to float32 drops the running sum's error, which would otherwise break ties on a plateau.
    return np.asarray((sums[ends] - sums[starts]) / (ends - starts), dtype=np.float32)
