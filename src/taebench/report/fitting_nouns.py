"""The figure of success in editing order on unseen nouns, against the number of fitting nouns."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from taebench.language.roles import nouns_of
from taebench.protocol.task import FRACTION
from taebench.report.labels import METHOD_LABELS, primary
from taebench.report.style import COLUMN_INCHES

_LOOKS = (("o", "-", "0.0"), ("s", "--", "0.3"), ("^", ":", "0.5"), ("D", "-.", "0.15"))


def by_fitting_nouns(results: pd.DataFrame) -> pd.DataFrame:
    """Return the order scores of the editors that were also fitted on fewer nouns, with a column `nouns`."""
    rows = primary(results, "I2").query(
        f"factor == 'order' and metric == '{FRACTION}' and status == 'measured'"
    )
    rows = rows[rows.variant.str.fullmatch(r"(nouns-\d+)?")]
    nouns = rows.variant.str.removeprefix("nouns-").replace("", str(len(nouns_of("fitting", "wide"))))
    return rows.assign(nouns=nouns.astype(int))[
        rows.groupby(["substrate", "method"]).value.transform("size") > 1
    ]


def fitting_nouns_figure(rows: pd.DataFrame) -> Figure:
    """Draw what `by_fitting_nouns` gives, with a panel for each substrate and a line for each editor."""
    substrates, counts = rows.substrate.unique(), sorted(rows.nouns.unique())
    figure = Figure((max(COLUMN_INCHES, 1.7 * len(substrates)), 2.2), layout="constrained")
    title = "Exchanging unseen nouns, with 95% intervals"
    figure.suptitle(title, x=0.005, ha="left", fontsize=7.5, weight="bold")
    panels = figure.subplots(1, len(substrates), squeeze=False, sharey=True)[0]
    looks = dict(zip(sorted(rows.method.unique()), cycle(_LOOKS)))
    for axes, substrate in zip(panels, substrates, strict=True):
        for place, (method, (marker, line, grey)) in enumerate(looks.items()):
            own = rows[(rows.substrate == substrate) & (rows.method == method)].sort_values("nouns")
            axes.errorbar(
                # The lines are set a little apart, so that no interval hides another.
                own.nouns * 1.06 ** (place - (len(looks) - 1) / 2),
                own.value,
                [own.value - own.ci_low, own.ci_high - own.value],
                label=METHOD_LABELS.get(method, method),
                marker=marker,
                ls=line,
                color=grey,
                lw=0.7,
                markersize=3,
            )
        axes.set(title=substrate, xscale="log", xlabel="fitting nouns", ylim=(-0.03, 1.05))
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
    panels[0].set_ylabel("fraction of the ceiling")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(looks))
    return figure
