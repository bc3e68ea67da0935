"""The README's figure: reading against editing who did what to whom, and what more fitting nouns add."""

from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from taebench.protocol.task import FRACTION
from taebench.report.fitting_nouns import by_fitting_nouns

# Each split has its title, and the reader that is linear in z and can answer on it.
_SPLITS = {"combination": ("Familiar nouns", "linear_probe"), "vocabulary": ("Unseen nouns", "query_reader")}
_LOOKS: dict[str, dict[str, Any]] = {
    "read the role (chance is 0.5)": {"marker": "o", "color": "#0072b2", "markerfacecolor": "white"},
    "exchange the nouns, by ridge": {"marker": "s", "color": "#d55e00"},
    "a random edit": {"marker": "x", "color": "0.45"},
}
_SIZES: Any = {"font.size": 10, "axes.titlesize": 11, "axes.titleweight": "bold", "xtick.major.pad": 3}
_LINES = ("-", "--", ":")


def order_cells(results: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `results` that the figure's first two panels show, with their `series`."""
    rows = results[(results.metric == FRACTION) & (results.dose.fillna(1) == 1) & results.value.notna()]
    parts = []
    for split, (_, reader) in _SPLITS.items():
        wanted = (
            ("R2", "role", reader, ""),
            ("I2", "order", "ridge", ""),
            ("I2", "order", "isotropic", "draw-0"),
        )
        for series, key in zip(_LOOKS, wanted, strict=True):
            is_own = (rows[["task", "factor", "method", "variant"]] == key).all(axis=1)
            parts.append(rows[is_own & (rows.split == split)].assign(series=series))
    return pd.concat(parts)


def _errors(rows: pd.DataFrame) -> list[pd.Series]:
    return [rows.value - rows.ci_low, rows.ci_high - rows.value]


def _draw_split(axes: Axes, rows: pd.DataFrame, substrates: list[str]) -> None:
    for place, (series, look) in enumerate(_LOOKS.items()):
        own = rows[rows.series == series]
        heights = own.substrate.map(substrates.index) + 0.2 * (place - 1)
        axes.errorbar(
            own.value, heights, xerr=_errors(own), ls="", markersize=6, lw=1.2, label=series, **look
        )
    for place in range(0, len(substrates), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="0.95", lw=0, zorder=0)
    axes.axvline(0.5, color="#0072b2", lw=0.6, ls=":", zorder=1)
    axes.set(xlim=(-0.04, 1.06), ylim=(len(substrates) - 0.5, -0.5), xlabel="fraction of the ceiling")
    axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])


def _draw_nouns(axes: Axes, rows: pd.DataFrame, substrates: list[str]) -> None:
    for substrate, line in zip(substrates, _LINES, strict=False):
        own = rows[rows.substrate == substrate].sort_values("nouns")
        look: Any = _LOOKS["exchange the nouns, by ridge"] | {"ls": line, "lw": 1.2, "markersize": 5}
        axes.errorbar(own.nouns, own.value, _errors(own), label=substrate, **look)
    counts = sorted(rows.nouns.unique())
    axes.set(title="Unseen nouns, by fitting data", xscale="log", xlabel="fitting nouns", ylim=(-0.04, 1.06))
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    axes.minorticks_off()
    axes.legend(loc="upper left", handlelength=3)


def order_figure(results: pd.DataFrame) -> Figure:
    """Draw the figure from a profile's `results`. The substrate that edits unseen nouns best is on top."""
    cells, nouns = order_cells(results), by_fitting_nouns(results).query("method == 'ridge'")
    edited = cells.query("method == 'ridge' and split == 'vocabulary'").sort_values("value", ascending=False)
    substrates = list(dict.fromkeys([*edited.substrate, *cells.substrate]))
    with rc_context(_SIZES):
        figure = Figure((11, 3.9), layout="constrained")
        *panels, last = figure.subplots(1, 3)
        for axes, (split, (title, _)) in zip(panels, _SPLITS.items(), strict=True):
            _draw_split(axes, cells[cells.split == split], substrates)
            axes.set_title(title)
            axes.set_yticks(
                range(len(substrates)), substrates if axes is panels[0] else [""] * len(substrates)
            )
            axes.tick_params(axis="y", length=0)
        _draw_nouns(last, nouns, substrates)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(_LOOKS))
    return figure
