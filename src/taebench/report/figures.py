"""Draw the figures that a profile has the rows for, each with its numbers. None relies on colour alone."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from taebench.base.files import replacing, write_json
from taebench.base.jobs.running import run_jobs
from taebench.provenance.register.database import Connection, frame_of
from taebench.report import curves
from taebench.report.capability_profile import capability_profile, profile_cells
from taebench.report.layouts import FIGURES, study_figure
from taebench.report.outputs import REPORTS, folder_of

FIGURE_DATA_VERSION = 1
# Its `metadata` leave out dates and versions, so that the same numbers give the same bytes.
_LOOK = json.loads(Path(__file__).with_suffix(".json").read_bytes())
_ESTIMATE = ["value", "ci_low", "ci_high", "status", "run_key"]


def _save(figure: Figure, stem: Path, rows: pd.DataFrame) -> None:
    """Write the figure as PNG, SVG and PDF, and its `rows` as JSON, each at `stem` with its suffix added."""
    for suffix, metadata in _LOOK["metadata"].items():
        with replacing(Path(f"{stem}.{suffix}")) as draft:
            figure.savefig(draft, dpi=220, metadata=metadata)
    plain = rows.round(6).astype(object).where(rows.notna(), None)
    write_json(Path(f"{stem}.json"), {"version": FIGURE_DATA_VERSION, "rows": plain.to_dict("records")})


def _draw_substrate(folder: Path, results: pd.DataFrame, measurements: pd.DataFrame) -> None:
    """Write one substrate's Figure 2, and Figures 3 and 4 where their studies ran on it."""
    name, rung, phase = results[["substrate", "rung", "phase"]].iloc[0]
    figure = capability_profile(results, f"{name} ({rung}), on the {phase} cohort")
    cells = profile_cells(results)[["task", "factor", "metric", "method", "variant", *_ESTIMATE]]
    _save(figure, folder / f"figure2-{name}", cells)
    for study, layout in FIGURES.items():
        if len(rows := measurements[(measurements.study_id == study) & (measurements.substrate == name)]):
            figure = study_figure(layout, rows, f"{name} ({rung})")
            _save(figure, folder / f"{layout['file']}-{name}", rows[["metric", "condition", *_ESTIMATE]])


def draw_figures(register: Connection, profile: str, results: pd.DataFrame) -> None:
    """Write a profile's figures. `results` has the rows of the substrates that it benchmarks in full."""
    folder, measurements = folder_of(profile) / "figures", frame_of(register, "measurements", profile)
    if folder.parent == REPORTS:
        # DVC expects the root's folder even if there is nothing to draw.
        folder.mkdir(parents=True, exist_ok=True)
    with rc_context(_LOOK["style"]):
        substrates = results.groupby("substrate")
        run_jobs([partial(_draw_substrate, folder, own, measurements) for _, own in substrates], "figures")
        if len(sensitivity := frame_of(register, "sensitivity", profile)):
            _save(curves.sensitivity_figure(sensitivity), folder / "sensitivity", sensitivity)
        for sweep, cells in register.execute(curves.BY_LAYER, [profile]).df().groupby("sweep"):
            _save(curves.layers_figure(cells), folder / f"layers-{sweep}", cells)
        if len(by_nouns := curves.by_fitting_nouns(results)):
            numbers = by_nouns[["substrate", "method", "nouns", *_ESTIMATE]]
            _save(curves.fitting_nouns_figure(by_nouns), folder / "fitting-nouns", numbers)
