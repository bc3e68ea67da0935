"""Figure 2: each task against its baselines, one column wide if that fits. There is no overall score."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from taebench.protocol.task import Column
from taebench.protocol.tasks import TASKS
from taebench.report.labels import KINDS, Entrant, entrants, primary
from taebench.report.layouts import COLUMN_INCHES

# These lengths are in inches.
ROW, HEADER, FOOTER, LABELS, GAP, TOP = 0.091, 0.225, 0.115, 1.0, 0.075, 0.43
_NARROWEST_PANEL = 0.52
_SPLITS = "R1 and R2 use nouns seen in fitting; C and I, unseen ones. Bars: 95% intervals."
_METHOD: dict[str, Any] = {"marker": "o", "color": "black"}
_BASELINE: dict[str, Any] = {"marker": "s", "color": "0.45"}
_REFERENCE: dict[str, Any] = {"marker": "D", "color": "black", "markerfacecolor": "white"}
_MARKS = dict(zip(KINDS, (_METHOD, _BASELINE, _BASELINE, _REFERENCE, _REFERENCE), strict=True))
_KEYS = {
    "method": _METHOD,
    "baseline or null": _BASELINE,
    "reference": _REFERENCE,
    "off scale": _METHOD | {"marker": "<"},
}
_TIGHT: dict[str, Any] = {"handlelength": 1.4, "handletextpad": 0.5, "borderaxespad": 0, "columnspacing": 1}
_BANDS = [band for task in TASKS.values() for band in task.bands]


def _of_panel(rows: pd.DataFrame, column: Column) -> pd.DataFrame:
    return rows[(rows.factor == column.factor) & (rows.metric == column.metric)]


def profile_cells(results: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of one substrate's `results` that belong to a panel, without the shuffled refits."""
    results = results[~results.variant.str.contains("shuffled")]
    tasks = {band.task: primary(results, band.task) for band in _BANDS}
    return pd.concat(_of_panel(tasks[band.task], column) for band in _BANDS for column in band.columns)


def _lines(results: pd.DataFrame, task: str) -> list[Entrant]:
    """Return the entrants that get a line in a task's band of the figure.

    Where methods were asked A1, one without it stays out, and A1's own band leaves out those that borrow a
    reader's score. Lesser variants, further draws and refits are left to the tables.
    """
    with_a1 = set(results.query("task == 'A1' and kind == 'method' and status != 'not_applicable'").method)

    def shown(entrant: Entrant) -> bool:
        if entrant.kind == "method":
            is_eligible = entrant.method in with_a1 or not with_a1
            return is_eligible and not entrant.variant.startswith(("rank", "nouns"))
        return entrant.variant == "" or entrant[1:] in (("isotropic", "draw-0"), ("covariance", "draw-0"))

    return list(filter(shown, entrants(primary(results[results.is_declared], task))))


def _mark(axes: Axes, y: int, entrant: Entrant, rows: pd.DataFrame, limits: tuple[float, float]) -> None:
    low, high = limits
    if rows.empty or (row := rows.iloc[0]).status != "measured":
        note = "n/a" if rows.empty or rows.iloc[0].status == "not_applicable" else "gate"
        axes.text((low + high) / 2, y, note, ha="center", va="center", size=5, color="0.3", style="italic")
        return
    mark: dict[str, Any] = _MARKS[entrant.kind] | ({"marker": "<"} if row.value < low else {})
    value, *ends = (max(min(x, high), low) for x in (row.value, row.ci_low, row.ci_high))
    axes.plot(ends, [y, y], color=mark["color"], lw=0.7)
    axes.plot(value, y, markersize=2.4, markeredgewidth=0.5, clip_on=False, **mark)


def _panel(axes: Axes, column: Column, lines: list[Entrant], rows: pd.DataFrame) -> None:
    low, high = column.limits
    for y, entrant in enumerate(lines):
        if entrant.kind in ("baseline", "null"):
            axes.axhspan(y - 0.5, y + 0.5, color="0.91", lw=0)
        if y and _MARKS[entrant.kind] is _REFERENCE and _MARKS[lines[y - 1].kind] is not _REFERENCE:
            axes.axhline(y - 0.5, color="black", lw=0.5, dashes=(3, 2))
        axes.plot(column.limits, [y, y], color="0.8", lw=0.3)
        _mark(axes, y, entrant, entrant.rows(rows), column.limits)
    ticks = sorted({low, 0, high})
    axes.vlines(ticks, -0.5, len(lines) - 0.5, color="0.7", lw=0.4, zorder=1)
    margin = 0.07 * (high - low)
    axes.set(xlim=(low - margin, high + margin), ylim=(len(lines) - 0.5, -0.5), yticks=[])
    axes.set_xticks(ticks, [f"{tick:g}".replace("-", "−") for tick in ticks], fontsize=5.5)
    axes.set_title(column.title.replace("_number", " no."), pad=2)
    axes.spines["left"].set_visible(False)


def capability_profile(results: pd.DataFrame, title: str) -> Figure:
    """Draw Figure 2 from one substrate's `results`, with a band of panels for each task."""
    bands = []
    for band in _BANDS:
        rows, lines = primary(results, band.task), _lines(results, band.task)
        columns = [column for column in band.columns if column.factor in rows.factor.to_numpy()]
        if lines and columns:
            bands.append((band.title, columns, lines, rows))
    height = TOP + sum(HEADER + ROW * len(lines) + FOOTER for _, _, lines, _ in bands)
    width = max([COLUMN_INCHES, *(LABELS + _NARROWEST_PANEL * len(columns) for _, columns, _, _ in bands)])
    figure = Figure((width, height))
    write = partial(figure.text, va="top", transform=figure.dpi_scale_trans)
    write(0.02, height - 0.03, title, fontsize=7.5, weight="bold")
    write(0.02, height - 0.165, _SPLITS)
    keys = [Line2D([], [], lw=0.7, markersize=2.8, markeredgewidth=0.5, **mark) for mark in _KEYS.values()]
    figure.legend(keys, _KEYS, loc="upper left", bbox_to_anchor=(0, 1 - 0.26 / height), ncols=4, **_TIGHT)
    top = height - TOP
    for heading, columns, lines, rows in bands:
        write(0.02, top - 0.02, heading, fontsize=6.5, weight="bold")
        bottom, step = top - HEADER - ROW * len(lines), (width - LABELS) / len(columns)
        size = (step - GAP) / width, ROW * len(lines) / height
        for index, column in enumerate(columns):
            axes = figure.add_axes(((LABELS + index * step) / width, bottom / height, *size))
            _panel(axes, column, lines, _of_panel(rows, column))
        for y, entrant in enumerate(lines):
            name = entrant.label.removesuffix(" draw 0")
            write(LABELS - 0.04, top - HEADER - ROW * (y + 0.5), name, ha="right", va="center")
        top = bottom - FOOTER
    return figure
