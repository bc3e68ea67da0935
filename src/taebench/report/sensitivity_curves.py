"""The calibration's curves over noise and sample size."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from taebench.report.style import COLUMN_INCHES
from taebench.studies.parts.additivity import NEGLIGIBLE

_PANELS = {
    "true_mechanism_recovery": "Propositions recovered by the true mechanism",
    "additive_fit_recovery": "Propositions recovered by an additive fit",
    "structured_residual": "Structured share of the fit's residual",
}


def _curve(axes: Axes, rows: pd.DataFrame, x: str, **style: str) -> None:
    errors = [rows.value - rows.ci_low, rows.ci_high - rows.value]
    axes.errorbar(rows[x], rows.value, errors, lw=0.7, markersize=3, markeredgewidth=0.6, **style)  # type: ignore[arg-type]


def sensitivity_figure(curves: pd.DataFrame) -> Figure:
    """Draw the rows of the view `sensitivity`, with three panels for each authored code."""
    codes = curves.code.unique()
    figure = Figure((2 * COLUMN_INCHES, 1.9 * len(codes)), layout="constrained")
    for code, row in zip(
        codes, figure.subplots(len(codes), len(_PANELS), squeeze=False, sharey="col"), strict=True
    ):
        row[0].set_ylabel(f"{code} code", weight="bold")
        for axes, (measure, title) in zip(row, _PANELS.items(), strict=True):
            rows = curves[(curves.code == code) & (curves.measure == measure)]
            axes.set_title(title)
            if measure == "true_mechanism_recovery":
                _curve(axes, rows, "noise", color="black", marker="o")
                axes.set_xlabel("noise, in word lengths")
                continue
            looks = cycle(zip("os^Dv", ("0.0", "0.2", "0.35", "0.5", "0.62"), strict=True))
            for (noise, at_noise), (marker, grey) in zip(rows.groupby("noise"), looks, strict=False):
                _curve(axes, at_noise, "sentences", color=grey, marker=marker, label=f"noise {noise:g}")
            sizes = rows.sentences.unique()
            axes.set(xscale="log", xlabel="fitting sentences")
            axes.set_xticks(sizes, map(str, sizes))
            axes.minorticks_off()
        row[-1].axhline(NEGLIGIBLE, color="black", lw=0.5, dashes=(3, 2))
    figure.legend(*figure.axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
