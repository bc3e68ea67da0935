"""Figures 3 and 4: the two case studies, as measured here."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from taebench.report.style import COLUMN_INCHES

COMPOSERS = {
    "composer": "fitted composer",
    "no_rotation": "without its rotation",
    "random_rotation": "random rotation",
    "averaging": "averaging",
}
EDITS = {
    "reader_subspace": "reader's subspace",
    "principal_subspace": "principal components",
    "covariance_subspace": "covariance directions",
    "isotropic": "isotropic",
    "full_difference": "whole difference\n(privileged)",
}
_FAMILIES = {name: name for name in ("active", "passive", "cleft")}
_SECOND = {"color": "black", "markerfacecolor": "white", "markeredgewidth": 0.5, "ls": ""}


def _measured(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    return rows[(rows.metric == metric) & (rows.status == "measured")].set_index("condition")


def _panel(
    axes: Axes, title: str, rows: pd.DataFrame, labels: dict[str, str], chance: float | None = None
) -> None:
    for y, condition in enumerate(labels):
        if condition not in rows.index:
            axes.text(0.5, y, "gate failed", ha="center", va="center", style="italic", color="0.3")
            continue
        row = rows.loc[condition]
        axes.barh(y, row.value, 0.62, color="0.82")
        axes.plot([row.ci_low, row.ci_high], [y, y], color="black", lw=0.9)
        axes.text(1.05, y, f"{row.value:.3f}", va="center")
    if chance is not None:
        axes.axvline(chance, color="black", lw=0.5, dashes=(3, 2))
    axes.set(xlim=(-0.02, 1.02), ylim=(len(labels) - 0.5, -0.5), xticks=[0, 0.5, 1])
    axes.set_yticks(range(len(labels)), list(labels.values()))
    axes.set_title(title, loc="left")


def _two_panels(title: str) -> tuple[Figure, Axes, Axes]:
    figure = Figure((2 * COLUMN_INCHES, 1.9), layout="constrained")
    figure.suptitle(title, x=0.005, ha="left", fontsize=7.5, weight="bold")
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.12})
    return figure, left, right


def composition_figure(rows: pd.DataFrame, substrate: str) -> Figure:
    """Draw Figure 3 from S01's measurements on one substrate, whose name goes in the title."""
    figure, left, right = _two_panels(f"Composition on {substrate}, with 95% intervals")
    panels = (
        (left, "A. Token-F1 against the decode of the true vector", "token_f1_native", None),
        (right, "B. Order discrimination (dashed: chance)", "order_discrimination", 0.5),
    )
    for axes, title, metric, chance in panels:
        own = _measured(rows, metric)
        _panel(axes, title, own, COMPOSERS, chance)
        for y, name in enumerate(COMPOSERS):
            seeds = own.value[own.index.str.startswith(f"{name}/seed-")]
            dots = axes.plot(seeds, [y + 0.2] * len(seeds), marker="o", markersize=2.2, **_SECOND)  # type: ignore[arg-type]
    figure.legend(dots, ["the mean of one pair seed"], loc="outside lower right")
    return figure


def read_and_control_figure(rows: pd.DataFrame, substrate: str) -> Figure:
    """Draw Figure 4 from S02's measurements on one substrate, whose name goes in the title."""
    figure, left, right = _two_panels(f"Reading order and changing it on {substrate}, with 95% intervals")
    _panel(left, "A. The reader's AUC (dashed: chance)", _measured(rows, "reader_auc"), _FAMILIES, 0.5)
    _panel(right, "B. Share of edits that swap the order", _measured(rows, "order_swapped"), EDITS)
    retained = _measured(rows, "nouns_retained").value.reindex(list(EDITS))
    marks = right.plot(retained, range(len(EDITS)), marker="D", markersize=3, clip_on=False, **_SECOND)  # type: ignore[arg-type]
    figure.legend(marks, ["share that keep both nouns"], loc="outside lower right")
    return figure
