"""Figure 2: each task against its baselines, one column wide if that fits. There is no overall score."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from taebench.language.factors import FACTORS, factors_to_show
from taebench.protocol.questions import TIED_LEAD_IN
from taebench.protocol.task import Column
from taebench.protocol.tasks import TASKS
from taebench.report.labels import Entrant, entrants, primary
from taebench.report.style import COLUMN_INCHES

# These lengths are in inches.
ROW, HEADER, FOOTER, LABELS, GAP, TOP = 0.091, 0.225, 0.115, 1.0, 0.075, 0.43
_NARROWEST_PANEL = 0.52
_SPLITS = "R1 and R2 use nouns seen in fitting; C and I, unseen ones. Bars: 95% intervals."
_METHOD: dict[str, Any] = {"marker": "o", "color": "black"}
_BASELINE: dict[str, Any] = {"marker": "s", "color": "0.45"}
_REFERENCE: dict[str, Any] = {"marker": "D", "color": "black", "markerfacecolor": "white"}
_MARKS: dict[str, dict[str, Any]] = {
    "method": _METHOD,
    "baseline": _BASELINE,
    "null": _BASELINE,
    "reference": _REFERENCE,
    "control": _REFERENCE,
}


BANDS = [band for task in TASKS.values() for band in task.bands]


def _lines(results: pd.DataFrame, task: str) -> list[Entrant]:
    """Return the entrants that get a line in a task's band of the figure.

    A method without A1 stays out. Lesser variants, further draws and refits are left to the tables.
    """
    scored = results[(results.task == "A1") & (results.status != "not_applicable")]
    own_reader = set(results[results.task.isin(["R1", "R2"]) & (results.status != "not_applicable")].method)

    def shown(entrant: Entrant) -> bool:
        if entrant.kind == "method":
            eligible = own_reader & set(scored.method) if task == "A1" else set(scored.method)
            return entrant.method in eligible and not entrant.variant.startswith(("rank", "nouns"))
        return entrant.variant == "" or entrant[1:] in (("isotropic", "draw-0"), ("covariance", "draw-0"))

    return [entrant for entrant in entrants(primary(results, task)) if shown(entrant)]


def _mark(axes: Axes, y: int, entrant: Entrant, rows: pd.DataFrame, limits: tuple[float, float]) -> None:
    low, high = limits
    if rows.empty or (row := rows.iloc[0]).status != "measured":
        note = "n/a" if rows.empty or rows.iloc[0].status == "not_applicable" else "gate"
        axes.text(
            (low + high) / 2, y, note, ha="center", va="center", fontsize=5, color="0.3", style="italic"
        )
        return
    mark: dict[str, Any] = _MARKS[entrant.kind] | ({"marker": "<"} if row.value < low else {})
    axes.plot(
        [max(min(end, high), low) for end in (row.ci_low, row.ci_high)], [y, y], color=mark["color"], lw=0.7
    )
    axes.plot(max(min(row.value, high), low), y, markersize=2.4, markeredgewidth=0.5, clip_on=False, **mark)


def _panel(axes: Axes, column: Column, lines: list[Entrant], rows: pd.DataFrame) -> None:
    low, high = column.limits
    rows = rows[(rows.factor == column.factor) & (rows.metric == column.metric)]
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
    bands = [(band, lines) for band in BANDS if (lines := _lines(results, band.task))]
    height = TOP + sum(HEADER + ROW * len(lines) + FOOTER for _, lines in bands)
    left_out = set(FACTORS) - set(factors_to_show(results.factor))
    left_out |= {f"absent/{TIED_LEAD_IN}"} - set(results.factor)
    shown = [[column for column in band.columns if column.factor not in left_out] for band, _ in bands]
    width = max(COLUMN_INCHES, LABELS + _NARROWEST_PANEL * max(map(len, shown), default=0))
    figure = Figure((width, height))
    inches = figure.dpi_scale_trans
    figure.text(0.02, height - 0.03, title, va="top", fontsize=7.5, weight="bold", transform=inches)
    figure.text(0.02, height - 0.165, _SPLITS, va="top", transform=inches)
    keys = {
        "method": _METHOD,
        "baseline or null": _BASELINE,
        "reference": _REFERENCE,
        "off scale": _METHOD | {"marker": "<"},
    }
    handles = [
        Line2D([], [], label=name, lw=0.7, markersize=2.8, markeredgewidth=0.5, **mark)
        for name, mark in keys.items()
    ]
    figure.legend(
        handles=handles,
        loc="upper left",
        bbox_to_anchor=(0, 1 - 0.26 / height),
        ncols=4,
        handlelength=1.4,
        handletextpad=0.5,
        borderaxespad=0,
        columnspacing=1,
    )
    top = height - TOP
    for (band, lines), columns in zip(bands, shown, strict=True):
        figure.text(0.02, top - 0.02, band.title, va="top", fontsize=6.5, weight="bold", transform=inches)
        bottom, step = top - HEADER - ROW * len(lines), (width - LABELS) / len(columns)
        for index, column in enumerate(columns):
            box = (
                (LABELS + index * step) / width,
                bottom / height,
                (step - GAP) / width,
                ROW * len(lines) / height,
            )
            _panel(figure.add_axes(box), column, lines, primary(results, band.task))
        for y, entrant in enumerate(lines):
            label = entrant.label.removesuffix(" draw 0")
            figure.text(
                LABELS - 0.04,
                top - HEADER - ROW * (y + 0.5),
                label,
                ha="right",
                va="center",
                transform=inches,
            )
        top = bottom - FOOTER
    return figure
