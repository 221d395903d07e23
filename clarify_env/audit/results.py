"""All that an audit found, before it is put into tables, sentences and a figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clarify_env.audit.deals import Tally
from clarify_env.audit.measures import Measures, measure
from clarify_env.audit.pools import LABELS, REPEATED, Arm, Pools
from clarify_env.audit.reliability import Curve, agreement_curve
from clarify_env.settings import Settings


@dataclass(frozen=True)
class Audited:
    """One question's pools, and the tally of each."""

    id: str
    pools: Pools
    tallies: Mapping[Arm, Tally]


@dataclass(frozen=True)
class Results:
    """An audit's figures.

    Attributes:
        settings: Those that were audited.
        reliability: The agreement between two verdicts that the user asked for.
        questions: Those that could be scored.
        failures: Why each of the others could not, by its id.
        arms: Every arm that was asked for, even one that no question could have.
        pooled: The arms that were judged twice, taken together.
        curves: Agreement by rollouts, for those of them that have enough questions.
    """

    settings: Settings
    reliability: float
    questions: Sequence[Audited]
    failures: Mapping[str, str]
    arms: Mapping[Arm, Measures]
    pooled: Measures
    curves: Mapping[Arm, Curve]

    @classmethod
    def of(
        cls,
        questions: Sequence[Audited],
        failures: Mapping[str, str],
        settings: Settings,
        reliability: float,
        with_agent: bool,
    ) -> "Results":
        """Work the figures out."""
        tallies = [question.tallies for question in questions]
        arms = {arm: measure(tallies, arm) for arm in LABELS if with_agent or arm != "agent"}
        pooled = measure([_distinct(question) for question in questions], *REPEATED)
        curves = {}
        for arm in REPEATED:
            having = (question.pools for question in questions if arm in question.pools)
            if curve := agreement_curve([(p["unchanged"].peaks, p[arm].peaks) for p in having], settings):
                curves[arm] = curve
        return cls(settings, reliability, questions, failures, arms, pooled, curves)

    @property
    def rollouts(self) -> int:
        """How many different rollouts the figures rest on."""
        return sum(len(q.pools[arm].cut) for q in self.questions for arm in _distinct(q))

    @property
    def cut_share(self) -> float:
        """The share of them that the cap ended."""
        return sum(sum(q.pools[arm].cut) for q in self.questions for arm in _distinct(q)) / self.rollouts


def _distinct(question: Audited) -> dict[Arm, Tally]:
    """An agent that writes a control's very words gets that control's rollouts, which count once."""
    arms = {pool.text: arm for arm, pool in reversed(question.pools.items())}
    return {arm: tally for arm, tally in question.tallies.items() if arm in arms.values()}
