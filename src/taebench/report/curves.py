"""The figures of a score against a model's layer, or against the number of fitting nouns or sentences."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from taebench.language.roles import nouns_of
from taebench.report.labels import label, primary
from taebench.report.layouts import COLUMN_INCHES, titled
from taebench.studies.parts.additivity import NEGLIGIBLE

# A marker, a line and a grey.
_LOOKS = (("o", "-", "0.0"), ("s", "--", "0.3"), ("^", ":", "0.5"), ("D", "-.", "0.15"), ("v", "-", "0.62"))
_THIN: dict[str, Any] = {"lw": 0.7, "markersize": 3}
_FLOOR: dict[str, Any] = {"color": "0.45", "marker": "_", "ls": ":"}
BY_LAYER = Path(__file__).with_suffix(".sql").read_text()
_CALIBRATION_PANELS = {
    "true_mechanism_recovery": "Propositions recovered by the true mechanism",
    "additive_fit_recovery": "Propositions recovered by an additive fit",
    "structured_residual": "Structured share of the fit's residual",
}


def _errors(rows: pd.DataFrame) -> list[pd.Series]:
    return [(rows.value - rows.ci_low).clip(lower=0), (rows.ci_high - rows.value).clip(lower=0)]


def _curves(axes: Axes, lines: Mapping[str, pd.DataFrame], amount: str) -> None:
    """Draw each of `lines` under its label, against the column `amount` on a logarithmic axis."""
    for place, ((name, rows), (marker, dashes, grey)) in enumerate(zip(lines.items(), cycle(_LOOKS))):
        rows = rows.sort_values(amount)
        # The lines are set a little apart, so that no interval hides another.
        x = rows[amount] * 1.06 ** (place - (len(lines) - 1) / 2)
        axes.errorbar(x, rows.value, _errors(rows), label=name, marker=marker, ls=dashes, color=grey, **_THIN)
    counts = sorted({count for rows in lines.values() for count in rows[amount]})
    axes.set(xscale="log", xlabel=f"fitting {amount}")
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.minorticks_off()


def by_fitting_nouns(results: pd.DataFrame) -> pd.DataFrame:
    """Return the order scores of the editors that were also fitted on fewer nouns, with a column `nouns`."""
    rows = primary(results, "I2").query("factor == 'order' and metric == 'fraction_of_ceiling'")
    rows = rows[(rows.status == "measured") & rows.variant.str.fullmatch(r"(nouns-\d+)?")]
    nouns = rows.variant.str.removeprefix("nouns-").replace("", str(len(nouns_of("fitting"))))
    return rows.assign(nouns=nouns.astype(int))[rows.duplicated(["substrate", "method"], keep=False)]


def fitting_nouns_figure(rows: pd.DataFrame) -> Figure:
    """Draw what `by_fitting_nouns` gives, with a panel for each substrate and a line for each editor."""
    substrates, methods = rows.groupby("substrate", sort=False), sorted(rows.method.unique())
    width = max(COLUMN_INCHES, 1.7 * len(substrates))
    figure = titled("Exchanging unseen nouns, with 95% intervals", width, 2.2)
    panels = figure.subplots(1, len(substrates), squeeze=False, sharey=True)[0]
    for axes, (substrate, own) in zip(panels, substrates, strict=True):
        _curves(axes, {label(method): own[own.method == method] for method in methods}, "nouns")
        axes.set(title=substrate, ylim=(-0.03, 1.05))
    panels[0].set_ylabel("fraction of the ceiling")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(methods))
    return figure


def _draw_layers(axes: Axes, cells: pd.DataFrame, lines: list[str]) -> None:
    for place, (name, marker) in enumerate(zip(lines, cycle("os^DvPX<>*hd"))):
        rows = cells[cells.line == name]
        x = rows.layer + 0.4 * ((place + 0.5) / len(lines) - 0.5)
        look = _FLOOR if name == "best baseline or null" else {"marker": marker}
        axes.errorbar(x, rows.value, _errors(rows), label=name, **_THIN | look)
    for layer in set(cells.layer[cells.status == "gate_failed"]):
        axes.axvspan(layer - 0.4, layer + 0.4, color="0.92", lw=0, zorder=0)
        axes.text(layer, 0.5, "gate failed", rotation=90, ha="center", va="center", style="italic")
    axes.set(xticks=cells.layer.unique(), xlim=(cells.layer.min() - 0.5, cells.layer.max() + 0.5))
    axes.set(xlabel="layer", ylim=(-0.04, max(1, *cells.ci_high.fillna(1)) + 0.04))


def layers_figure(cells: pd.DataFrame) -> Figure:
    """Draw one sweep's rows of BY_LAYER, with a row of panels for each task, and one for the coverage."""
    groups = cells.assign(line=list(map(label, cells.line, cells.variant))).groupby("panels", sort=False)
    columns, width = int(groups.factor.nunique().max()), max(1.6, 0.14 * cells.layer.nunique())
    title = f"{cells.sweep.iloc[0]} by layer, with 95% intervals"
    figure = titled(title, 1.7 + width * columns, 0.3 + 1.5 * len(groups))
    grid = figure.subplots(len(groups), columns + 1, squeeze=False)
    for (group, rows), panels in zip(groups, grid, strict=True):
        for axes, (factor, own) in zip(panels, rows.groupby("factor"), strict=False):
            _draw_layers(axes, own, list(rows.line.unique()))
            axes.set_title(f"{group}: {factor}", loc="left", weight="bold")
        panels[0].set_ylabel("share of the items" if group == "Coverage" else "fraction of the ceiling")
        for axes in (spare := panels[rows.factor.nunique() :]):
            axes.axis("off")
        spare[0].legend(*panels[0].get_legend_handles_labels(), loc="center left", borderaxespad=0)
    return figure


def sensitivity_figure(curves: pd.DataFrame) -> Figure:
    """Draw the rows of the view `sensitivity`, with three panels for each authored code."""
    codes = curves.groupby("code", sort=False)
    figure = Figure((2 * COLUMN_INCHES, 1.9 * len(codes)), layout="constrained")
    grid = figure.subplots(len(codes), len(_CALIBRATION_PANELS), squeeze=False, sharey="col")
    for (code, own), panels in zip(codes, grid, strict=True):
        for axes, (measure, title) in zip(panels, _CALIBRATION_PANELS.items(), strict=True):
            rows = own[own.measure == measure]
            if axes is panels[0]:
                axes.errorbar(rows.noise, rows.value, _errors(rows), color="black", marker="o", **_THIN)
            else:
                _curves(axes, {f"noise {n:g}": at for n, at in rows.groupby("noise")}, "sentences")
            axes.set_title(title)
        panels[0].set_xlabel("noise, in word lengths")
        panels[0].set_ylabel(f"{code} code", weight="bold")
        panels[-1].axhline(NEGLIGIBLE, color="black", lw=0.5, dashes=(3, 2))
    figure.legend(*figure.axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
