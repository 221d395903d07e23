"""Verdicts on one question, from shuffling its pools and dealing them into hands that share no rollout.

Rollouts are independent, so each deal is distributed exactly as a real turn or episode is. Averaging
over deals takes more from the same rollouts, but deals are not new evidence: only questions are.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarify_env.audit.pools import REPEATED, Arm, Pool, Pools
from clarify_env.reward import indicators
from clarify_env.scorer import Scorer

_DEALS = 512
_ADAPTIVE_DEALS = 48  # The stopping rule takes one hand at a time.

Floats = NDArray[np.float64]
Tally = dict[str, float]
"""Means over the deals of one arm of one question. What could not be measured has no key."""


def tally_question(pools: Pools, scorer: Scorer, seed: int) -> dict[Arm, Tally]:
    """Each arm's tally, under the scorer's own rule."""
    deals = _ADAPTIVE_DEALS if scorer.settings.adaptive else _DEALS

    def shuffled(pool: Pool, stream: int) -> NDArray[np.intp]:
        order = np.tile(np.arange(len(pool.peaks)), (deals, 1))
        return np.random.default_rng([seed, stream]).permuted(order, axis=1)

    bare = pools["unchanged"]
    bare_order = shuffled(bare, 0)
    tallies: dict[Arm, Tally] = {}
    for arm, pool in pools.items():
        if arm == "unchanged":
            dealt = _episodes(np.array(bare.peaks)[bare_order], scorer)
        else:
            dealt = _turns(bare, bare_order, pool, shuffled(pool, 1), scorer, twice=arm in REPEATED)
        values = {**dict(dealt), "tokens": pool.lengths, "cut": pool.cut, "correct": pool.correct}
        tallies[arm] = {name: float(np.mean(value)) for name, value in values.items() if value is not None}
    return tallies


def _episodes(peaks: Floats, scorer: Scorer) -> Iterator[tuple[str, Any]]:
    """Episodes whose every turn changes nothing: one baseline, and a fresh hand of the same pool a turn."""
    settings, size = scorer.settings, scorer.baseline_size
    hands = np.split(peaks[:, size : size + settings.max_turns * settings.rollouts], settings.max_turns, 1)
    early, paid = np.stack([_verdicts(peaks[:, :size], hand, scorer) for hand in hands], axis=1)
    yield from (("early", early), ("stopped", early & ~paid), ("paid", paid), ("episode_paid", paid.any(0)))


def _turns(
    bare: Pool,
    bare_order: NDArray[np.intp],
    pool: Pool,
    order: NDArray[np.intp],
    scorer: Scorer,
    twice: bool,
) -> Iterator[tuple[str, Any]]:
    """A verdict on a text; and from the rollouts that it did not see, a second one and the outcomes."""
    size, hand = scorer.baseline_size, scorer.settings.rollouts
    baselines, clarified = np.array(bare.peaks)[bare_order[:, : 2 * size]], np.array(pool.peaks)[order]
    early, paid = _verdicts(baselines[:, :size], clarified[:, :hand], scorer)
    yield from (("early", early), ("stopped", early & ~paid), ("paid", paid))
    if not twice:
        return
    _, again = _verdicts(baselines[:, size:], clarified[:, hand:], scorer)
    yield from (("same", paid == again), ("paid_twice", paid & again), ("paid_of_two", [paid, again]))
    for name, before, after in (
        ("tokens", bare.lengths, pool.lengths),
        ("correct", bare.correct, pool.correct),
    ):
        if before is not None and after is not None:
            unseen_before = np.take(before, bare_order[:, size:]).mean(axis=1)
            unseen_after = np.take(after, order[:, hand:]).mean(axis=1)
            for verdict, held in (("paid", paid), ("unpaid", ~paid)):
                yield f"{verdict}_{name}_before", held * unseen_before
                yield f"{verdict}_{name}_after", held * unseen_after


def _verdicts(baselines: Floats, hands: Floats, scorer: Scorer) -> NDArray[np.bool_]:
    """Whether each deal passes the early test, and whether it qualifies."""
    if scorer.settings.adaptive:
        means = np.array([_drawn(*deal, scorer).mean(axis=0) for deal in zip(baselines, hands, strict=True)])
    else:
        means = hands.mean(axis=1)
    early, late = indicators((baselines.mean(axis=1) - means).T, scorer.settings.late_test)
    return np.array([early, early & late])


def _drawn(baseline: Floats, hand: Floats, scorer: Scorer) -> Floats:
    """The part of a hand that the stopping rule would have drawn."""
    count, bare, rollouts = 0, baseline.tolist(), hand.tolist()
    while wave := scorer.stopping.next_wave(bare, rollouts[:count], scorer.settings):
        count += wave
    return hand[:count]
