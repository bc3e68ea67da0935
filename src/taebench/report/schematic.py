"""Figure 1: what a method sees, what it commits, and how that is scored."""

from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from taebench.report.style import COLUMN_INCHES

TASK_GROUPS = {
    "Read": ["R1 content", "R2 relations"],
    "Reconstruct, compose": ["C1 reconstruction", "C2 composition"],
    "Predict, control": ["I1 effect prediction", "I2 editing"],
    "Absence": ["A1: a penalty for", "confidence in what is not there"],
}
Point = tuple[float, float]


def _box(axes: Axes, centre: Point, size: Point, title: str, lines: list[str], shade: str = "white") -> None:
    (x, y), (width, height) = centre, size
    corner = (x - width / 2, y - height / 2)
    axes.add_patch(FancyBboxPatch(corner, width, height, "round,pad=0,rounding_size=0.7", fc=shade, lw=0.6))
    top = y + 0.9 * len(lines)
    axes.text(x, top, title, ha="center", va="center", weight="bold", fontsize=6.5)
    for row, line in enumerate(lines, 1):
        axes.text(x, top - 1.8 * row, line, ha="center", va="center")


def _arrow(axes: Axes, start: Point, end: Point) -> None:
    axes.annotate(
        "",
        end,
        start,
        arrowprops={"arrowstyle": "-|>", "lw": 0.6, "color": "black", "shrinkA": 0, "shrinkB": 0},
    )


def testbed_figure() -> Figure:
    """Draw Figure 1: the path from a text to a score, above the groups of tasks."""
    figure = Figure((2 * COLUMN_INCHES, 2.5))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(0, 37))
    axes.axis("off")
    path = [
        (11, 20, "Text x", ["The dog chased the cat."], "white"),
        (30, 10, "Encoder", [], "0.88"),
        (44, 10, "Vector z", [], "white"),
        (68, 10, "Decoder", [], "0.88"),
        (88, 22, "Decode", ["certified by a parser"], "white"),
    ]
    for x, width, title, lines, shade in path:
        _box(axes, (x, 32), (width, 6.5), title, lines, shade)
    for (x, width, *_), (next_x, next_width, *_) in pairwise(path):
        _arrow(axes, (x + width / 2, 32), (next_x - next_width / 2, 32))
    _box(axes, (40, 20), (24, 7.5), "Method", ["sees z, and only the access", "that it declared"])
    _box(axes, (65, 20), (18, 7.5), "Commitment", ["hashed before", "anything is decoded"])
    _box(axes, (88.5, 20), (21, 7.5), "Score", ["a fraction of what the", "decoder shows possible"])
    for start, end in (
        ((44, 28.75), (44, 23.75)),
        ((52, 20), (56, 20)),
        ((68, 23.75), (68, 28.75)),
        ((88, 28.75), (88, 23.75)),
        ((74, 20), (78, 20)),
    ):
        _arrow(axes, start, end)
    axes.text(1, 11.8, "The tasks. Their scores are never added up.", va="center", style="italic")
    for index, (group, tasks) in enumerate(TASK_GROUPS.items()):
        _box(axes, (12.6 + 24.9 * index, 5.5), (23.2, 8.5), group, tasks, "0.95")
    return figure
