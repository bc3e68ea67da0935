"""The manuscript's four figures in our own drawing, each with its numbers."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from taebench.base.files import write_json
from taebench.base.jobs.running import run_jobs
from taebench.report.capability_profile import BANDS, capability_profile
from taebench.report.fitting_nouns import by_fitting_nouns, fitting_nouns_figure
from taebench.report.labels import primary
from taebench.report.order_figure import order_figure
from taebench.report.schematic import TASK_GROUPS, testbed_figure
from taebench.report.study_figures import composition_figure, read_and_control_figure
from taebench.report.style import save

FIGURE_DATA_VERSION = 1
_ESTIMATE = ["value", "ci_low", "ci_high", "status", "run_key"]
_OF_STUDY = {"S01": ("figure3", composition_figure), "S02": ("figure4", read_and_control_figure)}


def _save(figure: Figure, stem: Path, rows: pd.DataFrame) -> None:
    save(figure, stem)
    plain = rows.round(6).astype(object).where(rows.notna(), None)
    write_json(
        stem.with_name(f"{stem.name}.json"),
        {"version": FIGURE_DATA_VERSION, "rows": plain.to_dict("records")},
    )


def _profile_cells(results: pd.DataFrame) -> pd.DataFrame:
    shown = [
        rows[
            (rows.factor == column.factor)
            & (rows.metric == column.metric)
            & ~rows.variant.str.contains("shuffled")
        ]
        for band in BANDS
        for rows in [primary(results, band.task)]
        for column in band.columns
    ]
    return pd.concat(shown)[["task", "factor", "metric", "method", "variant", *_ESTIMATE]]


def draw_schematic(folder: Path) -> None:
    """Write Figure 1 into `folder`, with its groups of tasks as JSON."""
    groups = pd.DataFrame({"group": group, "tasks": " ".join(lines)} for group, lines in TASK_GROUPS.items())
    _save(testbed_figure(), folder / "figure1", groups)


def _draw(folder: Path, name: str, results: pd.DataFrame, measurements: pd.DataFrame) -> None:
    label = f"{name} ({results.rung.iloc[0]})"
    figure = capability_profile(results, f"{label}, on the {results.phase.iloc[0]} cohort")
    _save(figure, folder / f"figure2-{name}", _profile_cells(results))
    for study, (stem, draw) in _OF_STUDY.items():
        if len(rows := measurements[(measurements.study_id == study) & (measurements.substrate == name)]):
            _save(draw(rows, label), folder / f"{stem}-{name}", rows[["metric", "condition", *_ESTIMATE]])


def draw_figures(folder: Path, substrates: Mapping[str, pd.DataFrame], measurements: pd.DataFrame) -> None:
    """Write each substrate's Figure 2 into `folder`, and Figures 3 and 4 where S01 and S02 ran on it.

    `substrates` maps each name to its rows of `results`. Each figure's numbers go beside it as JSON.
    """
    run_jobs([partial(_draw, folder, *each, measurements) for each in substrates.items()], "figures")
    if substrates and len(rows := by_fitting_nouns(pd.concat(substrates.values()))):
        _save(
            fitting_nouns_figure(rows),
            folder / "fitting-nouns",
            rows[["substrate", "method", "nouns", *_ESTIMATE]],
        )


def draw_order(folder: Path, by_number: Mapping[str, Mapping[str, Any]], results: pd.DataFrame) -> None:
    """Write the README's figure into `folder`, from `order_by_number` and the final profile's `results`."""
    rows = pd.DataFrame(
        {"substrate": substrate, "stratum": stratum} | cell
        for substrate, own in by_number.items()
        for stratum, cell in own.items()
    )
    if len(rows) and len(by_nouns := by_fitting_nouns(results)):
        _save(order_figure(rows, by_nouns), folder / "order", rows)
