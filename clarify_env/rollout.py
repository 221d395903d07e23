"""One sampled response, and the compact form in which caches and run folders keep it."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, eq=False)
class Rollout:
    """One response of a model.

    Attributes:
        tokens: The text of every generated token, reasoning and end of turn included. A character
            that spans tokens belongs to the last of them. Empty if no logprobs were asked for.
        entropy: Eq. 2 for each of `tokens`.
        text: The reply as a chat client would get it. Reasoning is in it only where the model
            writes it inline, and then always opens with `<think>`.
        length: How many tokens were generated.
        cut: Whether the token cap, or an early stop, ended the response.
        prompt_length: How many tokens the model read, if it has just said so. This is not stored.
    """

    tokens: Sequence[str]
    entropy: NDArray[np.float32]
    text: str
    length: int
    cut: bool
    prompt_length: int | None = None


_Packed = tuple[list[str], bytes, str, int, bool]
_decoder = msgspec.msgpack.Decoder(list[_Packed])
_entropy_decoder = msgspec.msgpack.Decoder(list[tuple[msgspec.Raw, bytes, msgspec.Raw, int, bool]])
DAMAGED = (zstandard.ZstdError, msgspec.DecodeError)


def pack_rollouts(rollouts: Sequence[Rollout]) -> bytes:
    """Losslessly encode rollouts as one checksummed Zstandard frame of MessagePack."""
    rows = [(r.tokens, r.entropy.astype("<f4").tobytes(), r.text, r.length, r.cut) for r in rollouts]
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(msgspec.msgpack.encode(rows))


def unpack_rollouts(packed: bytes) -> list[Rollout]:
    """The inverse of `pack_rollouts`."""
    return [
        Rollout(tokens, np.frombuffer(entropy, dtype="<f4"), text, length, cut)
        for tokens, entropy, text, length, cut in _decoder.decode(zstandard.decompress(packed))
    ]


def unpack_entropies(packed: bytes) -> list[NDArray[np.float32]]:
    """Each rollout's entropy alone, without the cost of building its tokens."""
    return [
        np.frombuffer(row[1], dtype="<f4") for row in _entropy_decoder.decode(zstandard.decompress(packed))
    ]
