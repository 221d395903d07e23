"""A turn's verdict spelled out: each delta, its standard error, and the test that it faced."""

from rich.text import Text

from clarify_env.feedback import FeedbackKind
from clarify_env.peaks import mean_peaks
from clarify_env.reward import standard_errors
from clarify_env.runs.records import SampleRecord
from clarify_env.terminal import inert
from clarify_env.view.palette import SIDES, Palette
from clarify_env.view.transcript import Transcript

_HEADLINES: dict[FeedbackKind, str] = {
    "none": "Qualified",
    "early": "Early test failed",
    "late": "Late test failed",
    "format": "Not scored",
}


def mark(passed: bool, palette: Palette, words: str = "") -> Text:
    """A tick or a cross, and what it is for."""
    sign, colour = ("✓", palette.good) if passed else ("✗", palette.bad)
    return Text.assemble((f"{sign} {words}".rstrip(), f"bold {colour}"))


def token_change(baseline: SampleRecord, clarified: SampleRecord) -> float:
    """How much longer the clarified responses are, as a share of the baseline's length."""
    return clarified.mean_tokens / baseline.mean_tokens - 1


def verdict_text(transcript: Transcript, turn: int, palette: Palette) -> Text:
    """A headline, and for a scored turn one line for each comparison."""
    record, baseline = transcript.record.turns[turn], transcript.record.baseline
    headline = mark(record.feedback_kind == "none", palette, _HEADLINES[record.feedback_kind])
    headline.append(f"  reward {record.reward:g}", "bold")
    if not (record.verdict and record.sample and baseline):
        return headline + inert(f"  {record.problem}")

    sample, verdict = record.sample, record.verdict
    facts = (
        f"  {baseline.mean_tokens:,.0f} → {sample.mean_tokens:,.0f} tokens "
        f"({token_change(baseline, sample):+z.0%}), {baseline.rollouts} + {sample.rollouts} rollouts"
    )
    if cut := baseline.cut + sample.cut:
        facts += f", {cut} cut"
    lines = [headline.append(facts, palette.muted)]

    peaks = [[trace.peaks for trace in transcript.sides(turn)[side]] for side in SIDES]
    before, after = map(mean_peaks, peaks)
    errors = standard_errors(*peaks)
    position, early, late = verdict.delta_p_early, verdict.delta_h_early, verdict.delta_h_late
    late_rule = (
        f"Δ < {early:+.3f}" if transcript.settings.late_test == "signed" else f"|Δ| < {abs(early):.3f}"
    )
    comparisons = (
        ("early peak sooner", "tokens", ".1f", position, position > 0, "Δ > 0"),
        ("early peak lower", "nats", ".3f", early, early > 0, "Δ > 0"),
        ("late peak kept", "nats", ".3f", late, verdict.late, late_rule),
    )
    for i, (name, unit, form, delta, passed, rule) in enumerate(comparisons):
        lines.append(
            Text.assemble(
                mark(passed, palette),
                f" {name:<17}",
                (f"{before[i]:>7{form}}", palette.baseline),
                (" → ", palette.muted),
                (f"{after[i]:<7{form}}", palette.clarified),
                (f"Δ {delta:>+6{form}}", "bold"),
                f" ± {format(errors[i], form) if errors else '?':<5} {unit:<6}",
                (f" needs {rule}", palette.muted),
            )
        )
    return Text("\n").join(lines)
