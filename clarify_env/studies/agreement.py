"""Majority votes, and how far raters agree."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from clarify_env.reports import Row
from clarify_env.reports.intervals import bootstrap, proportion


def majority(votes: Sequence[str]) -> str | None:
    """The level that more than half gave.

    >>> majority(["none", "full", "none"]), majority(["none", "full"])
    ('none', None)
    """
    return next((level for level, count in Counter(votes).items() if 2 * count > len(votes)), None)


def agreement(items: Sequence[Sequence[str]]) -> Row:
    """The share of pairs of votes that agree, and Fleiss's kappa, over the items with two votes or more.

    Kappa is undefined, and None, where every vote is the same.
    """
    rated = [votes for votes in items if len(votes) > 1]
    if not rated:
        return {"items": 0}
    levels = sorted({vote for votes in rated for vote in votes})
    counts = np.array([[votes.count(level) for level in levels] for votes in rated])
    raters = counts.sum(axis=1)
    agreeing = (counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1))
    all_or_nothing = set(agreeing) <= {0, 1}
    return {
        "items": len(rated),
        "agreement": proportion(float(agreeing.sum()), len(rated)) if all_or_nothing else bootstrap(agreeing),
        "kappa": bootstrap(agreeing, *(counts.T / raters), of=_kappa),
    }


def _kappa(observed: Any, *shares: Any) -> Any:
    chance = sum(share**2 for share in shares)
    return (observed - chance) / (1 - chance)
