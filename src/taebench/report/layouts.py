"""The width and title that figures share, and the figures that layouts.json lays out: 3 and 4.

Figures 3 and 4 are the two case studies. A panel has a bar of its `metric` for each condition in its own
`bars` or else the figure's, and over those the figure's `marks` for its metric `marked`.
"""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

COLUMN_INCHES = 3.4
FIGURES = json.loads(Path(__file__).with_suffix(".json").read_bytes())
_HOLLOW = {"color": "black", "markerfacecolor": "white", "markeredgewidth": 0.5, "ls": ""}


def titled(title: str, width: float, height: float) -> Figure:
    """Return an empty figure of that size in inches, with its title at the top left."""
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title, x=0.005, ha="left", fontsize=7.5, weight="bold")
    return figure


def study_figure(layout: dict[str, Any], measurements: pd.DataFrame, substrate: str) -> Figure:
    """Draw one of `FIGURES` from its study's measurements on one substrate, whose name goes in the title."""
    figure, marks = titled(layout["title"].format(substrate), 2 * COLUMN_INCHES, 1.9), layout["marks"]
    look = _HOLLOW | marks["look"]
    measured = measurements[measurements.status == "measured"].set_index("condition")
    grid = figure.subplots(1, 2, gridspec_kw={"wspace": 0.12})
    for axes, panel in zip(grid, layout["panels"], strict=True):
        bars, rows = panel.get("bars", layout["bars"]), measured[measured.metric == panel["metric"]]
        marked = measured.value[measured.metric == panel.get("marked")]
        for y, condition in enumerate(bars):
            if condition not in rows.index:
                axes.text(0.5, y, "gate failed", ha="center", va="center", style="italic", color="0.3")
                continue
            row = rows.loc[condition]
            axes.barh(y, row.value, 0.62, color="0.82")
            axes.plot([row.ci_low, row.ci_high], [y, y], color="black", lw=0.9)
            axes.text(1.05, y, f"{row.value:.3f}", va="center")
        if "chance" in panel:
            axes.axvline(panel["chance"], color="black", lw=0.5, dashes=(3, 2))
        for y, condition in enumerate(bars):
            if len(own := marked[marked.index.str.fullmatch(marks["condition"].format(condition))]):
                axes.plot(own, [y + marks["offset"]] * len(own), **look)
        axes.set(xlim=(-0.02, 1.02), ylim=(len(bars) - 0.5, -0.5), xticks=[0, 0.5, 1])
        axes.set_yticks(range(len(bars)), list(bars.values()))
        axes.set_title(panel["title"], loc="left")
    figure.legend([Line2D([], [], **look)], [marks["label"]], loc="outside lower right")
    return figure
