"""Responder tokens and agreement of stopping rules, replayed on pools of real rollouts.

A pool stands for its prompt's distribution: the reference verdict compares the means of whole pools,
and each rule draws from them with replacement. A group is one baseline and 8 first turns, each on one
of the question's three clarifications and each paid for, as if all 8 differed. That is the least
favourable case: more turns spread the baseline's cost, and repeated clarifications are free.

`python -m benchmarks.adaptive` prints the grid on the tuning pools from which the defaults were chosen.
"""

import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Result
from clarify_env.adaptive import StoppingRule
from clarify_env.reward import judge
from clarify_env.settings import Settings

POOLS = Path(__file__).with_name("pools")
GROUP = 8
SETTINGS = Settings()


class Rule(NamedTuple):
    """A baseline's size, and how many of a step's 16 rollouts are used, given both sides' peaks."""

    baseline: int
    used: Callable[[list, list], int]


class Outcome(NamedTuple):
    """A rule's means on one question."""

    baseline_tokens: float
    step_tokens: float
    agreement: float
    good: float  # The share of clarifications that the reference qualifies.
    good_and_paid: float
    placebo_rate: float
    chance_rate: float


def fixed(baseline: int, step: int) -> Rule:
    """The same number of rollouts every time."""
    return Rule(baseline, lambda *_: step)


def adaptive(stopping: StoppingRule) -> Rule:
    """The library's own rule."""

    def used(baseline: list, rollouts: list) -> int:
        count = 0
        while wave := stopping.next_wave(baseline, rollouts[:count], SETTINGS):
            count += wave
        return count

    return Rule(stopping.baseline_size(SETTINGS), used)


def replay(rule: Rule, name: str, repeats: int) -> Iterator[Outcome]:
    """Every rule sees the same draws, so that differences between rules are not noise."""
    for number, line in enumerate((POOLS / f"{name}.jsonl").read_text().splitlines()):
        record, random = json.loads(line), np.random.default_rng(number)
        pools = [np.array(pool) for pool in (record["baseline"], record["placebo"], *record["written"])]
        truth = [judge(pools[0][:, :3].tolist(), pool[:, :3].tolist()).qualified for pool in pools]
        qualified, tokens, baseline_tokens = np.zeros((repeats, 4)), np.zeros((repeats, 4)), np.zeros(repeats)
        for repeat in range(repeats):
            baseline = random.choice(pools[0], 64)[: rule.baseline]
            baseline_tokens[repeat], peaks = baseline[:, 3].sum(), baseline[:, :3].tolist()
            for i, pool in enumerate(pools):  # The first is the baseline against itself: pure chance.
                step = random.choice(pool, SETTINGS.rollouts)
                step = step[: rule.used(peaks, step[:, :3].tolist())]
                qualified[repeat, i], tokens[repeat, i] = (
                    judge(peaks, step[:, :3].tolist()).qualified,
                    step[:, 3].sum(),
                )
        rates, good = qualified.mean(axis=0), np.array(truth[1:])
        yield Outcome(
            baseline_tokens.mean(),
            tokens[:, 1:].mean(),
            agreement=np.where(good, rates[1:], 1 - rates[1:]).mean(),
            good=good.mean(),
            good_and_paid=(good * rates[1:]).mean(),
            placebo_rate=rates[1],
            chance_rate=rates[0],
        )


def compare(rules: dict[str, Rule], name: str, repeats: int) -> Iterator[Result]:
    """Each rule beside the paper's. The margin is two standard errors over questions."""
    rules = {"paper, 16 and 16": fixed(16, 16), **rules}
    outcomes = {label: np.array(list(replay(rule, name, repeats))) for label, rule in rules.items()}
    paper = outcomes["paper, 16 and 16"]
    for label, own in outcomes.items():
        one_turn, three_turns = (
            (paper[:, :2] @ (1, n)).sum() / (own[:, :2] @ (1, n)).sum() for n in (GROUP, 3 * GROUP)
        )
        gap, means = 100 * (own[:, 2] - paper[:, 2]), Outcome(*own.mean(axis=0))
        yield Result(
            f"{name} ({len(own)} questions): {label}",
            f"{one_turn:.2f}x fewer tokens ({three_turns:.2f}x over 3 turns); agrees {means.agreement:.1%} "
            f"({gap.mean():+.1f} ± {2 * gap.std(ddof=1) / len(gap) ** 0.5:.1f}); "
            f"pays {means.good_and_paid / means.good:.0%} of the {means.good:.0%} that deserve it; "
            f"placebo {means.placebo_rate:.1%}; unchanged prompt {means.chance_rate:.1%}",
            "2x, within 2 points" if label == "adaptive" else "",
        )


def measure() -> list[Result]:
    """The shipped rule, on questions that it was not tuned on."""
    rules = {
        "plain 8 and 8": fixed(8, 8),
        "baseline 16, step 8": fixed(16, 8),
        "adaptive": adaptive(StoppingRule()),
    }
    return [result for name in ("test", "second_model") for result in compare(rules, name, repeats=200)]


if __name__ == "__main__":
    grid = itertools.product((1.25, 1.5), (0.65, 0.75), (0.85, 0.9))
    rules = [StoppingRule(factor, accept=accept, reject=reject) for factor, accept, reject in grid]
    for result in compare({str(rule): adaptive(rule) for rule in rules}, "tuning", repeats=100):
        print(result.what, result.figure, sep="\n    ")
