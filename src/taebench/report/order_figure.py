"""The README's figure: ridge's exchange of unseen nouns, by the nouns' number and by the fitting nouns."""

from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from taebench.report.order_by_number import STRATA

_LOOKS: dict[str, dict[str, Any]] = {
    "same": {"marker": "s", "color": "#0072b2"},
    "different": {"marker": "o", "color": "#d55e00", "markerfacecolor": "white"},
}
_SIZES: Any = {"font.size": 10, "axes.titlesize": 11, "axes.titleweight": "bold", "xtick.major.pad": 3}
_LINES = (("-", "^"), ("--", "D"), (":", "v"))


def _errors(rows: pd.DataFrame) -> list[pd.Series]:
    return [rows.value - rows.ci_low, rows.ci_high - rows.value]


def _draw_strata(axes: Axes, rows: pd.DataFrame, substrates: list[str]) -> None:
    for place, (stratum, look) in enumerate(_LOOKS.items()):
        own = rows[rows.stratum == stratum]
        heights, label = own.substrate.map(substrates.index) + 0.3 * (place - 0.5), STRATA[stratum].lower()
        axes.errorbar(own.value, heights, xerr=_errors(own), ls="", markersize=6, lw=1.2, label=label, **look)
    for place in range(0, len(substrates), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="0.95", lw=0, zorder=0)
    axes.set(title="By the number of the two nouns", xlabel="fraction of the ceiling")
    axes.set(xlim=(-0.04, 1.06), ylim=(len(substrates) - 0.5, -0.5))
    axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    axes.set_yticks(range(len(substrates)), substrates)
    axes.tick_params(axis="y", length=0)
    axes.legend(loc="lower right")


def _draw_nouns(axes: Axes, rows: pd.DataFrame, substrates: list[str]) -> None:
    for substrate, (line, marker) in zip(substrates, _LINES, strict=False):
        own = rows[rows.substrate == substrate].sort_values("nouns")
        look: Any = {"color": "0.2", "marker": marker, "ls": line, "lw": 1.2, "markersize": 5}
        axes.errorbar(own.nouns, own.value, _errors(own), label=substrate, **look)
    counts = sorted(rows.nouns.unique())
    axes.set(title="By the fitting data, on all items", xscale="log", xlabel="fitting nouns")
    axes.set(ylim=(-0.04, 1.06), ylabel="fraction of the ceiling")
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    axes.minorticks_off()
    axes.legend(loc="upper left", handlelength=3)


def order_figure(by_number: pd.DataFrame, by_nouns: pd.DataFrame) -> Figure:
    """Draw a row of `by_number` for each substrate and stratum, and ridge's rows of `by_fitting_nouns`."""
    substrates = list(by_number.substrate.unique())
    with rc_context(_SIZES):
        figure = Figure((10, 3.9), layout="constrained")
        figure.suptitle("Ridge exchanges two unseen nouns, with 95% intervals", weight="bold")
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        _draw_strata(left, by_number, substrates)
        _draw_nouns(right, by_nouns.query("method == 'ridge'"), substrates)
    return figure
