"""Section 5.3, Table 3: the tokens of each stage, with and without a clarification."""

from functools import partial
from typing import TYPE_CHECKING, Any

from clarify_env.agent import Agent
from clarify_env.reports import Column, Report, Table
from clarify_env.studies.clarified import clarify_all
from clarify_env.studies.comparison import compare
from clarify_env.studies.drawing import grouped_bars
from clarify_env.studies.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STAGES = [Column(f"{name}_tokens", name.capitalize(), ",.0f") for name in ("early", "middle", "late")]
_SHARE = Column("early_share", "Early share", ".1%")
_BOUNDARIES = "Early is up to a rollout's early peak, late is from its late peak on, and middle lies between."


async def stages(study: Study, agent: Agent, identity: Any) -> Report:
    """Split each response at its two peaks, and count the tokens of the three parts.

    `identity` is what the folder records of the agent, such as its name. Another one cannot resume it.
    """
    await study.begin("stages", agent=identity)
    clarified = await clarify_all(study, agent, study.questions)
    prompts = await compare(study, clarified.conditions())
    means = prompts.means_table("stages", "Tokens per stage", *_STAGES, _SHARE)
    findings = [
        sentence
        for stage in _STAGES
        for sentence in prompts.finding(
            "clarified", stage, f"the {stage.heading.lower()} stage", "longer", "shorter"
        )
    ]
    # A response that is only briefer has a shorter early stage too, but keeps this share.
    findings += prompts.finding("clarified", _SHARE, "the early stage's share", "larger", "smaller")
    return Report(
        [means, prompts.changes_table("changes", *_STAGES, _SHARE), clarified.table()],
        [*findings, _BOUNDARIES, *prompts.caveats(), *clarified.caveats()],
        prompts.facts() | {"unclarified": clarified.unusable},
        {"stages": partial(_draw, means)},
    )


def _draw(means: Table, figure: "Figure") -> None:
    figure.set_size_inches(4.2, 2.8)
    axes = figure.subplots()
    rows = {str(row["condition"]): row for row in means.rows}
    grouped_bars(axes, {stage.key: stage.heading for stage in _STAGES}, rows)
    axes.set(xlabel="Stage", ylabel="Tokens per rollout")
