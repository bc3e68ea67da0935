"""How figures look and are saved. Nothing is told apart by colour alone."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from taebench.base.files import replacing

COLUMN_INCHES = 3.4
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


def save(figure: Figure, stem: Path) -> None:
    """Write the figure as PNG, SVG and PDF, each at `stem` with its suffix added."""
    for suffix, metadata in _METADATA.items():
        with replacing(stem.with_name(f"{stem.name}.{suffix}")) as draft:
            figure.savefig(draft, dpi=220, metadata=metadata)
