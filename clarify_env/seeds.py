"""Seeds that are the same in every process and far enough apart."""

import hashlib

import msgspec

# Rollout i uses seed + i, and some servers hold seeds in a signed 32-bit integer.
_SEED_RANGE = 2**31 - 2**14


def digest(*parts: object) -> str:
    """A SHA-256 of JSON values, whatever the order of their keys."""
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed scattered over the whole range, so that neighbouring inputs share no rollouts."""
    return int(digest(*parts), 16) % _SEED_RANGE
