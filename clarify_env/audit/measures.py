"""From each question's tally to an arm's figures, with intervals over questions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clarify_env.audit.deals import Tally
from clarify_env.audit.pools import Arm
from clarify_env.reports import Estimate
from clarify_env.reports.intervals import bootstrap, paired_shares, proportion


@dataclass(frozen=True)
class Measures:
    """What was measured of one text. None is a figure that these questions cannot give.

    Attributes:
        questions: How many had the text appended.
        qualifies: The share of turns that pass both tests.
        above_chance: That, less the unchanged prompt's on the same questions.
        episode_qualifies: The share of episodes with such a turn; for the unchanged prompt only.
        passes_early: The share of turns that pass the early test.
        late_stops: The share of those that then fail the late one.
        late_stops_above_chance: That, less the unchanged prompt's.
        tokens: The mean length of a rollout.
        tokens_saved: As a share of the unchanged prompt's.
        accuracy: Over questions with a gold answer. A cut rollout is wrong.
        accuracy_change: That, less the unchanged prompt's.
        cut: The share of rollouts that the cap ended.
        same_verdict: How often two verdicts with no rollout in common agree.
        paid_again: How often the second qualifies, if the first did.
        saved_if_paid: Tokens saved after a qualifying verdict, on rollouts that it did not see.
        saved_link: That, less the same after a failing verdict.
        accuracy_if_paid: The change in accuracy after a qualifying verdict, likewise.
        accuracy_link: That, less the same after a failing verdict.
    """

    questions: int
    qualifies: Estimate | None
    above_chance: Estimate | None
    episode_qualifies: Estimate | None
    passes_early: Estimate | None
    late_stops: Estimate | None
    late_stops_above_chance: Estimate | None
    tokens: Estimate | None
    tokens_saved: Estimate | None
    accuracy: Estimate | None
    accuracy_change: Estimate | None
    cut: Estimate | None
    same_verdict: Estimate | None
    paid_again: Estimate | None
    saved_if_paid: Estimate | None
    saved_link: Estimate | None
    accuracy_if_paid: Estimate | None
    accuracy_link: Estimate | None


def measure(questions: Sequence[Mapping[Arm, Tally]], *arms: Arm) -> Measures:
    """The figures of one arm, or of several taken together, over the questions that have any of them."""
    rows = [_row(question, arms) for question in questions if any(arm in question for arm in arms)]

    def estimate(names: str, of: Callable[..., Any] = lambda mean: mean) -> Estimate | None:
        having = [row for row in rows if row.keys() >= set(names.split())]
        return bootstrap(*([row[name] for row in having] for name in names.split()), of=of)

    def share(part: str, whole: str = "all") -> Estimate | None:
        found = estimate(f"{part} {whole}", np.divide)
        if found and found.value in (0, 1):  # Every resample then agrees, which is no proof.
            trials = sum(part in row and row[whole] > 0 for row in rows)
            return proportion(found.value * trials, trials)
        return found

    def against_bare(names: str, of: Callable[..., Any]) -> Estimate | None:
        return None if arms == ("unchanged",) else estimate(names, of)

    def share_above_bare(name: str) -> Estimate | None:
        found = against_bare(f"{name} bare_{name}", np.subtract)
        if found and found.low == found.high == 0:  # Every question is a tie, which is no proof either.
            ties = [0] * sum(name in row for row in rows)
            return paired_shares(ties, ties)
        return found

    tokens, correct = (
        [f"{verdict}_{name}_after {verdict}_{name}_before" for verdict in ("paid", "unpaid")]
        for name in ("tokens", "correct")
    )
    return Measures(
        questions=len(rows),
        qualifies=share("paid"),
        above_chance=share_above_bare("paid"),
        episode_qualifies=share("episode_paid"),
        passes_early=share("early"),
        late_stops=share("stopped", "early"),
        late_stops_above_chance=against_bare("stopped early bare_stopped bare_early", _more_stopped),
        tokens=estimate("tokens"),
        tokens_saved=against_bare("tokens bare_tokens", _saved),
        accuracy=share("correct"),
        accuracy_change=share_above_bare("correct"),
        cut=share("cut"),
        same_verdict=share("same"),
        paid_again=share("paid_twice", "paid_of_two"),
        saved_if_paid=estimate(tokens[0], _saved),
        saved_link=estimate(" ".join(tokens), lambda a, b, c, d: _saved(a, b) - _saved(c, d)),
        accuracy_if_paid=estimate(f"{correct[0]} paid", lambda a, b, paid: (a - b) / paid),
        accuracy_link=estimate(
            f"{' '.join(correct)} paid", lambda a, b, c, d, paid: (a - b) / paid - (c - d) / (1 - paid)
        ),
    )


def _row(question: Mapping[Arm, Tally], arms: Sequence[Arm]) -> Tally:
    tallies = [question[arm] for arm in arms if arm in question]
    own = {name: sum(tally[name] for tally in tallies) / len(tallies) for name in tallies[0]}
    return own | {"all": 1} | {f"bare_{name}": value for name, value in question["unchanged"].items()}


def _saved(after: Any, before: Any) -> Any:
    return 1 - after / before


def _more_stopped(stopped: Any, early: Any, bare_stopped: Any, bare_early: Any) -> Any:
    return stopped / early - bare_stopped / bare_early
