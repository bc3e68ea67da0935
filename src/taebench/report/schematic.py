"""Figure 1: what a method sees, what it commits, and how that is scored. schematic.json has its parts."""

import json
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from taebench.report.style import COLUMN_INCHES

_PARTS = json.loads(Path(__file__).with_suffix(".json").read_bytes())
TASK_GROUPS = pd.DataFrame({"group": name, "tasks": " ".join(own)} for name, own in _PARTS["groups"].items())
_ARROW = {"arrowstyle": "-|>", "lw": 0.6, "color": "black", "shrinkA": 0, "shrinkB": 0}
Point = tuple[float, float]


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
