"""A report's figures in one style, as PNG and PDF. This needs the `plots` extra."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from clarify_env.reports.report import Drawing
from clarify_env.runs.folder import storage_errors

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999"]
_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=_COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "savefig.dpi": 200,
    "text.parse_math": False,  # Labels hold text from models and users.
}


def write_figures(figures: Mapping[str, Drawing], folder: Path) -> None:
    """Draw each figure, and save it under its name."""
    with rc_context(_STYLE), storage_errors(f"write the figures in {folder}"):
        for name, draw in figures.items():
            figure = Figure(figsize=(7, 3.2), layout="constrained")
            draw(figure)
            for suffix in ("png", "pdf"):
                figure.savefig(folder / f"{name}.{suffix}")
