"""Section 2.1, Figure 2: what masking does to accuracy, self-consistency and tokens."""

from functools import partial
from typing import TYPE_CHECKING

from clarify_env.reports import Column, Report, Table
from clarify_env.studies.drawing import whiskers
from clarify_env.studies.masked_sets import TermSource, begin_masked, level_name
from clarify_env.studies.masking import LEVELS
from clarify_env.studies.study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ACCURACY = Column("accuracy", "Accuracy", ".1%")
TOKENS = Column("tokens", "Tokens", ",.0f")
ANSWERED = Column("answered", "Answered", ".0%")
_CONSISTENCY = Column("self_consistency", "Self-consistency", ".1%")
_COLUMNS = (ACCURACY, _CONSISTENCY, TOKENS)


async def ambiguity(study: Study, terms: TermSource) -> Report:
    """Mask 0% to 100% of each question's terms, and measure the responder at each level."""
    masked = await begin_masked(study, "ambiguity", terms)
    levels, full = await masked.compare(study), level_name(100)
    means = levels.means_table("levels", "Controlled ambiguity", *_COLUMNS, plain=[ANSWERED])
    findings = [
        *levels.finding(full, ACCURACY, "accuracy", "higher", "lower"),
        *levels.finding(full, _CONSISTENCY, "self-consistency", "higher", "lower"),
        *levels.finding(full, TOKENS, "the number of tokens", "higher", "lower"),
        *levels.caveats(),
        *masked.caveats(),
    ]
    changes = levels.changes_table("changes", *_COLUMNS)
    return Report(
        [*masked.tables(), means, changes],
        findings,
        levels.facts() | {"without_terms": masked.without_terms},
        {"ambiguity": partial(_draw, means)},
    )


def _draw(means: Table, figure: "Figure") -> None:
    columns = [column for column in _COLUMNS if means.rows[0][column.key] is not None]
    figure.set_size_inches(7, 2.4)
    for axes, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True):
        value, error = whiskers([row[column.key] for row in means.rows])
        scale, unit = (1, "per rollout") if column is TOKENS else (100, "(%)")
        axes.errorbar(LEVELS, scale * value, scale * error, fmt="o-", color="C1", markersize=4, capsize=3)
        axes.set(xticks=LEVELS, xlabel="Terms masked (%)", ylabel=f"{column.heading} {unit}")
