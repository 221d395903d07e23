"""The evaluation in plain sentences."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from clarify_env.evaluation.cell import Cell, Comparison, mean
from clarify_env.evaluation.methods import Method
from clarify_env.reports import Estimate

_NOTABLE_SHARE = 0.1
_STANDINGS = {
    frozenset(): "shows no measurable difference from",
    frozenset({1}): "beats",
    frozenset({-1}): "loses to",
    frozenset({1, -1}): "trades tokens against accuracy with",
}


def verdict(method: str, comparison: Comparison) -> str:
    """A method against Pure. A difference is claimed only where its interval excludes 0.

    >>> fewer, same = Estimate(-0.2, -0.3, -0.1), Estimate(0.01, -0.02, 0.04)
    >>> verdict("mine", Comparison(same, fewer, fewer))
    'mine: 20% fewer tokens (-30% to -10%), and no measurable difference in accuracy (-2.0 to +4.0 points).'
    """
    tokens, total = comparison.tokens, comparison.total_tokens
    if comparison.obstacle or tokens is None:
        return f"{method} cannot be compared with pure: {comparison.obstacle}."
    sentence = f"{method}: {_tokens(tokens)}, and {_accuracy(comparison.accuracy)}."
    return f"{sentence} With its own tokens, {_tokens(total)}." if total and total != tokens else sentence


def standing(agent: str, against: Mapping[str, Comparison]) -> str:
    """Whether an agent beats each cheap trick: better in tokens or accuracy, and worse in neither."""
    groups: dict[str, list[str]] = {}
    for trick, comparison in against.items():
        tokens, accuracy = comparison.total_tokens or comparison.tokens, comparison.accuracy
        gains = {-tokens.side_of(0) if tokens else 0, accuracy.side_of(0) if accuracy else 0} - {0}
        how = "cannot be compared with" if comparison.obstacle else _STANDINGS[frozenset(gains)]
        groups.setdefault(how, []).append(trick)
    left_out = any(comparison.tokens and not comparison.total_tokens for comparison in against.values())
    clauses = "; it ".join(f"{how} {', '.join(tricks)}" for how, tricks in groups.items())
    return f"{agent}{', if its own tokens were free,' if left_out else ''} {clauses}."


def caveats(cell: Cell, methods: Sequence[Method]) -> Iterator[str]:
    """What a reader of this cell's figures must also know."""
    for method in methods:
        if not method.applies_to(cell.benchmark):
            yield f"{method.name} did not run, as there is no training side to tune it on."
    if left_out := cell.benchmark.left_out:
        yield f"{left_out} question(s) were left out for every method, as an agent was trained on them."
    if ungraded := sum(question.answer is None for question in cell.questions):
        yield f"{ungraded} question(s) have no gold answer, and count towards tokens alone."
    if (cut := fmean(o.response.cut for o in cell.entries[0].outcomes)) > _NOTABLE_SHARE:
        yield f"The cap cut {cut:.0%} of pure's responses, which lowers both its tokens and its accuracy."
    for entry in cell.entries:
        name = entry.method.name
        if errors := [outcome.response.error for outcome in entry.outcomes if outcome.response.error]:
            yield f"{name}: {len(errors)} response(s) failed and are not compared. The first: {errors[0]}"
        if (unusable := fmean(outcome.unusable for outcome in entry.outcomes)) > _NOTABLE_SHARE:
            yield f"{name} left {unusable:.0%} of the questions unchanged, as its clarification was unusable."
        if entry.agent_weight is None and entry.agent_tokens.any():
            yield (
                f"{name} generated {mean(entry.agent_tokens):.0f} tokens a question itself. "
                "Give --agent-parameters and --responder-parameters to have them in the total."
            )


def _tokens(change: Estimate) -> str:
    interval = f"({change.low:+.0%} to {change.high:+.0%})"
    if not (side := change.side_of(0)):
        return f"no measurable difference in tokens {interval}"
    return f"{abs(change.value):.0%} {'more' if side > 0 else 'fewer'} tokens {interval}"


def _accuracy(change: Estimate | None) -> str:
    if change is None or change.low is None or change.high is None:
        return "too few gold answers to tell accuracy"
    interval = f"({100 * change.low:+.1f} to {100 * change.high:+.1f} points)"
    if not (side := change.side_of(0)):
        return f"no measurable difference in accuracy {interval}"
    return f"accuracy {100 * abs(change.value):.1f} points {'higher' if side > 0 else 'lower'} {interval}"
