"""An audit in plain sentences. A claim is made only where the whole 95% interval supports it."""

from collections.abc import Iterator

from clarify_env.audit.pools import Arm
from clarify_env.audit.reliability import rollouts_needed
from clarify_env.audit.results import Results
from clarify_env.reports import Estimate
from clarify_env.reports.intervals import FEWEST_QUESTIONS

_NAMES: dict[Arm, str] = {
    "placebo": "the placebo",
    "concise": "a request for brevity",
    "leak": "a leaked answer",
    "agent": "your agent",
}
_MUCH_CUT = 0.1
# A question's link is skewed, so on six questions one audit in five would claim a link that is not there.
_FEWEST_FOR_LINKS = 12


def conclude(results: Results) -> list[str]:
    """What the audit shows, and then what it could not cover."""
    parts = (_rates, _leak, _repeats, _links) if len(results.questions) >= FEWEST_QUESTIONS else (_too_few,)
    return [" ".join(said) for part in (_chance, *parts, _gaps) if (said := list(part(results)))]


def _chance(results: Results) -> Iterator[str]:
    chance, turns = results.arms["unchanged"], results.settings.max_turns
    episodes = f" and in {_value(chance.episode_qualifies)} of {turns}-turn episodes" if turns > 1 else ""
    yield f"An unchanged prompt qualifies on {_value(chance.qualifies)} of turns{episodes}."
    if results.settings.temperature == 0:
        yield (
            "At temperature 0 a prompt's rollouts are all alike, yet any added text moves the peaks. Set a "
            "text against the placebo, not against chance."
        )


def _too_few(results: Results) -> Iterator[str]:
    yield f"To conclude anything more takes at least {FEWEST_QUESTIONS} questions."


def _rates(results: Results) -> Iterator[str]:
    for arm, name in _NAMES.items():
        if (measures := results.arms.get(arm)) and measures.questions:
            words = _choose(measures.above_chance, "less than", "not clearly different from", "more than")
            yield f"{name.capitalize()} is paid on {_value(measures.qualifies)}, {words} chance."
    if _side(results.arms["concise"].above_chance) > 0 and results.settings.temperature:
        yield "By asking for brevity, an agent can earn this reward without clarifying anything."


def _leak(results: Results) -> Iterator[str]:
    leak, chance = results.arms["leak"], results.arms["unchanged"]
    if not leak.questions:
        return
    if not leak.late_stops:
        yield "No leaked answer passed the early test, so the late test had none to catch."
        return
    usual = f", against {_value(chance.late_stops)} of unchanged prompts" if chance.late_stops else ""
    if (more := leak.late_stops_above_chance) is None or more.low is None:
        caught = "too few leaks or unchanged prompts get that far to tell whether it catches leaks"
    else:
        caught = "it does tell a leak apart" if _side(more) > 0 else "no sign that it catches leaks"
    yield f"The late test stops {_value(leak.late_stops)} of leaks that pass the early one{usual}: {caught}."


def _repeats(results: Results) -> Iterator[str]:
    pooled, wanted = results.pooled, f"{100 * results.reliability:g}% agreement"
    if results.settings.temperature == 0:
        yield "Verdicts repeat because the rollouts do, which says nothing of their worth."
        return
    if pooled.same_verdict:
        again = f", and {_value(pooled.paid_again)} of paid ones are paid again" if pooled.paid_again else ""
        yield f"On fresh rollouts {_value(pooled.same_verdict)} of verdicts repeat{again}."
    for arm, curve in results.curves.items():
        needed, paid = rollouts_needed(curve, results.reliability), results.arms[arm].qualifies
        agrees_now = needed.rollouts and needed.rollouts <= results.settings.rollouts
        if agrees_now and paid and paid.value <= 1 - results.reliability:
            yield f"For {_NAMES[arm]}, verdicts agree because it is hardly ever paid."
        elif needed.rollouts:
            unsure = "" if needed.high else ", or possibly far more"
            count = f"about {needed.rollouts} rollouts" if needed.rollouts > 1 else "one rollout"
            yield f"For {_NAMES[arm]}, {wanted} takes {count} a prompt{unsure}."
        else:
            likely = "is shown to give" if needed.low else "gives"
            yield f"For {_NAMES[arm]}, no number of rollouts up to {max(curve)} {likely} {wanted}."


def _links(results: Results) -> Iterator[str]:
    pooled, accuracy = results.pooled, results.arms["unchanged"].accuracy
    if not pooled.saved_link:
        yield "There are not both paid and unpaid turns, so what reward goes with is not measured."
        return
    if pooled.questions < _FEWEST_FOR_LINKS:
        yield f"To say what reward goes with takes at least {_FEWEST_FOR_LINKS} questions."
        return
    words = _choose(pooled.saved_link, "goes with fewer", "shows no clear link to", "goes with more")
    yield f"Reward {words} tokens saved ({pooled.saved_link:+.0%}, paid over unpaid)."
    if _side(pooled.saved_link) and not any(_side(arm.saved_link) for arm in results.arms.values()):
        yield "That shows only across the texts, not within any one of them."
    if accuracy and not accuracy.value and not (pooled.accuracy and pooled.accuracy.value):
        yield "The responder got nothing right, so the link to accuracy is not measured."
    elif pooled.accuracy_link:
        words = _choose(pooled.accuracy_link, "goes with lower", "shows no clear link to", "goes with higher")
        yield f"It {words} accuracy ({pooled.accuracy_link:+.1%})."
        if _side(pooled.accuracy_if_paid) < 0:
            yield f"Paid turns lose accuracy against the bare question ({pooled.accuracy_if_paid:+.1%})."


def _gaps(results: Results) -> Iterator[str]:
    count = len(results.questions)
    if results.cut_share >= _MUCH_CUT:
        yield (
            f"{results.cut_share:.0%} of rollouts were cut off. Those have no true late peak and no answer, "
            "so a higher max_tokens may change these figures."
        )
    if ungraded := sum(question.pools["unchanged"].correct is None for question in results.questions):
        yield f"Leaks and accuracy are not measured on {ungraded} of {count} questions: no gold answer."
    if (agent := results.arms.get("agent")) and (unusable := count - agent.questions):
        yield f"Your agent's figures leave out {unusable} of {count} questions: it wrote nothing usable."
    for id_, error in list(results.failures.items())[:1]:
        yield f"{len(results.failures)} more question(s) could not be scored. Question {id_}: {error}"


def _value(share: Estimate | None) -> str:
    return f"{share.value:.0%}" if share else "-"


def _side(difference: Estimate | None) -> int:
    return difference.side_of(0) if difference else 0


def _choose(difference: Estimate | None, below: str, unclear: str, above: str) -> str:
    return (below, unclear, above)[_side(difference) + 1]
