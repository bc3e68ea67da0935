"""The width and title that figures share, and the figures that layouts.json lays out: 1, 3 and 4.

Figures 3 and 4 are the two case studies. A panel has a bar of its `metric` for each condition in its own
`bars` or else the figure's, and over those the figure's `marks` for its metric `marked`.
"""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch

COLUMN_INCHES = 3.4
_LAYOUTS = json.loads(Path(__file__).with_suffix(".json").read_bytes())
_PARTS, FIGURES = _LAYOUTS["testbed"], _LAYOUTS["studies"]
TASK_GROUPS = pd.DataFrame({"group": name, "tasks": " ".join(own)} for name, own in _PARTS["groups"].items())
_ARROW = {"arrowstyle": "-|>", "lw": 0.6, "color": "black", "shrinkA": 0, "shrinkB": 0}
Point = tuple[float, float]
_HOLLOW = {"color": "black", "markerfacecolor": "white", "markeredgewidth": 0.5, "ls": ""}


def titled(title: str, width: float, height: float) -> Figure:
    """Return an empty figure of that size in inches, with its title at the top left."""
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title, x=0.005, ha="left", fontsize=7.5, weight="bold")
    return figure


def _box(axes: Axes, centre: Point, size: Point, title: str, lines: list[str], shade: str = "white") -> None:
    (x, y), (width, height) = centre, size
    corner = (x - width / 2, y - height / 2)
    axes.add_patch(FancyBboxPatch(corner, width, height, "round,pad=0,rounding_size=0.7", fc=shade, lw=0.6))
    top = y + 0.9 * len(lines)
    axes.text(x, top, title, ha="center", va="center", weight="bold", fontsize=6.5)
    for row, line in enumerate(lines, 1):
        axes.text(x, top - 1.8 * row, line, ha="center", va="center")


def testbed_figure() -> Figure:
    """Draw Figure 1: the path from a text to a score, above the groups of tasks."""
    figure = Figure((2 * COLUMN_INCHES, 2.5))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(0, 37))
    axes.axis("off")
    for box in _PARTS["boxes"]:
        _box(axes, **box)
    for start, end in _PARTS["arrows"]:
        axes.annotate("", end, start, arrowprops=_ARROW)
    axes.text(1, 11.8, "The tasks. Their scores are never added up.", va="center", style="italic")
    for index, (group, tasks) in enumerate(_PARTS["groups"].items()):
        _box(axes, (12.6 + 24.9 * index, 5.5), (23.2, 8.5), group, tasks, "0.95")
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
