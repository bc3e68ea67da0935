"""How figures look and are saved. Nothing is told apart by colour alone."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from taebench.base.files import replacing, write_json

COLUMN_INCHES = 3.4
FIGURE_DATA_VERSION = 1
STYLE: Any = {
    "font.size": 6,
    "axes.titlesize": 6,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "xtick.major.size": 2,
    "xtick.major.pad": 1,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "taebench",
    "svg.fonttype": "none",
    "text.parse_math": False,
}
# Without dates and versions, the same numbers give the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}


def titled(title: str, width: float, height: float) -> Figure:
    """Return an empty figure of that size in inches, with its title at the top left."""
    figure = Figure((width, height), layout="constrained")
    figure.suptitle(title, x=0.005, ha="left", fontsize=7.5, weight="bold")
    return figure


def save(figure: Figure, stem: Path, rows: pd.DataFrame) -> None:
    """Write the figure as PNG, SVG and PDF, and its `rows` as JSON, each at `stem` with its suffix added."""
    for suffix, metadata in _METADATA.items():
        with replacing(Path(f"{stem}.{suffix}")) as draft:
            figure.savefig(draft, dpi=220, metadata=metadata)
    plain = rows.round(6).astype(object).where(rows.notna(), None)
    write_json(Path(f"{stem}.json"), {"version": FIGURE_DATA_VERSION, "rows": plain.to_dict("records")})
