"""An audit's figure: what is paid, how repeatably, and what goes with being paid."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from clarify_env.audit.pools import LABELS, REPEATED, Arm
from clarify_env.audit.results import Results
from clarify_env.reports import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = {"unchanged": "C7", "placebo": "C1", "concise": "C2", "leak": "C4", "agent": "C3"}
_GUIDE: dict[str, Any] = {"color": "0.35", "linewidth": 0.8, "linestyle": "--", "zorder": 1}
_NOTE: dict[str, Any] = {"color": "0.35", "fontsize": 8, "textcoords": "offset points", "va": "center"}


def draw_audit(results: Results, figure: "Figure") -> None:
    """Fill the figure with five panels. Bars and bands are 95% intervals over questions."""
    figure.set_size_inches(7.4, 5.2)
    top, bottom = figure.subfigures(2, squeeze=False).flat
    paid, stopped = top.subplots(1, 2, sharey=True)
    agreement, saved, accuracy = bottom.subplots(1, 3, width_ratios=(1.3, 1, 1))
    arms, chance = results.arms, results.arms["unchanged"]

    _dots(paid, {arm: measures.qualifies for arm, measures in arms.items()}, chance.qualifies)
    paid.set(title="(a) Turns that qualify", xlabel="Share of turns (%)", xlim=(-3, 103))
    _dots(stopped, {arm: measures.late_stops for arm, measures in arms.items()}, chance.late_stops)
    stopped.set(
        title="(b) Stopped by the late test",
        xlabel="Share of turns that pass the early test (%)",
        xlim=(-3, 103),
    )
    for axes, guide in ((paid, chance.qualifies), (stopped, chance.late_stops)):
        if guide:
            axes.annotate("chance", (100 * guide.value, 0.5), (4, 0), **_NOTE)
    _agreement(agreement, results)

    linked: dict[Any, Any] = {arm: arms[arm] for arm in REPEATED if arm in arms} | {"all": results.pooled}
    _dots(saved, {arm: measures.saved_link for arm, measures in linked.items()}, Estimate(0))
    saved.set(title="(d) Tokens saved", xlabel="Paid over unpaid (points)")
    _dots(accuracy, {arm: measures.accuracy_link for arm, measures in linked.items()}, Estimate(0))
    accuracy.set(title="(e) Accuracy kept", xlabel=saved.get_xlabel(), yticklabels=[])


def _dots(axes: "Axes", estimates: Mapping[Arm, Estimate | None], guide: Estimate | None) -> None:
    axes.locator_params(axis="x", nbins=6, steps=(1, 2, 5, 10))
    for row, (arm, estimate) in enumerate(estimates.items()):
        if estimate is None:
            where = axes.get_yaxis_transform()
            axes.text(0.97, row, "not measured", transform=where, ha="right", va="center", color="0.45")
        else:
            axes.errorbar(
                100 * estimate.value,
                row,
                xerr=_whiskers(estimate),
                fmt="o",
                color=_COLOURS.get(arm, "C0"),
                capsize=2.5,
                markersize=5,
            )
    if not any(estimates.values()):
        axes.set_xticks([])
    elif guide:
        axes.axvline(100 * guide.value, **_GUIDE)
    axes.set_yticks(range(len(estimates)), [LABELS.get(arm, "All") for arm in estimates])
    axes.set_ylim(len(estimates) - 0.5, -0.5)
    axes.grid(False, axis="y")


def _agreement(axes: "Axes", results: Results) -> None:
    settings = results.settings
    axes.set_xscale("log", base=2)
    for arm, curve in results.curves.items():
        middle, low, high = (
            [100 * getattr(e, edge) for e in curve.values()] for edge in ("value", "low", "high")
        )
        axes.plot(list(curve), middle, color=_COLOURS[arm])
        axes.fill_between(list(curve), low, high, color=_COLOURS[arm], alpha=0.13, linewidth=0)
    for arm, measures in results.arms.items():
        if same := measures.same_verdict:
            axes.plot(
                settings.rollouts, 100 * same.value, "o", color=_COLOURS[arm], markersize=5, mec="white"
            )
    axes.axhline(100 * results.reliability, **_GUIDE)
    ticks = [size for size in (settings.rollouts * 4**power // 4 for power in range(4)) if size]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(
        title="(c) Two verdicts agree",
        xlabel="Rollouts a prompt",
        ylabel="Share of pairs (%)",
        ylim=(42, 102),
    )
    axes.plot([], [], color="0.35", label="Fitted")
    axes.plot([], [], "o", color="0.35", markersize=4, label="Measured")
    axes.legend(loc="lower center", ncols=2, fontsize=8, handlelength=1.2, borderaxespad=0, borderpad=0.2)


def _whiskers(estimate: Estimate) -> list[list[float]] | None:
    if estimate.low is None or estimate.high is None:
        return None
    return [[100 * max(0, estimate.value - estimate.low)], [100 * max(0, estimate.high - estimate.value)]]
