"""Draw the figures that a profile has the rows for, each with its numbers beside it as JSON."""

from functools import partial
from pathlib import Path

import pandas as pd
from duckdb import DuckDBPyConnection
from matplotlib import rc_context

from taebench.base.jobs.running import run_jobs
from taebench.report import curves
from taebench.report.capability_profile import capability_profile, profile_cells
from taebench.report.headlines import order_by_number
from taebench.report.outputs import REPORTS, folder_of
from taebench.report.queries import frame_of
from taebench.report.schematic import TASK_GROUPS, testbed_figure
from taebench.report.study_figures import FIGURES, study_figure
from taebench.report.style import STYLE, save

_ESTIMATE = ["value", "ci_low", "ci_high", "status", "run_key"]


def _draw_substrate(folder: Path, results: pd.DataFrame, measurements: pd.DataFrame) -> None:
    """Write one substrate's Figure 2, and Figures 3 and 4 where their studies ran on it."""
    name, rung, phase = results[["substrate", "rung", "phase"]].iloc[0]
    figure = capability_profile(results, f"{name} ({rung}), on the {phase} cohort")
    cells = profile_cells(results)[["task", "factor", "metric", "method", "variant", *_ESTIMATE]]
    save(figure, folder / f"figure2-{name}", cells)
    for study, layout in FIGURES.items():
        if len(rows := measurements[(measurements.study_id == study) & (measurements.substrate == name)]):
            figure = study_figure(layout, rows, f"{name} ({rung})")
            save(figure, folder / f"{layout['file']}-{name}", rows[["metric", "condition", *_ESTIMATE]])


def draw_figures(register: DuckDBPyConnection, profile: str, results: pd.DataFrame) -> None:
    """Write a profile's figures. `results` has the rows of the substrates that it benchmarks in full."""
    folder, measurements = folder_of(profile) / "figures", frame_of(register, "measurements", profile)
    with rc_context(STYLE):
        jobs = [
            partial(_draw_substrate, folder, own, measurements) for _, own in results.groupby("substrate")
        ]
        run_jobs(jobs, "figures")
        if folder.parent == REPORTS:
            save(testbed_figure(), folder / "figure1", TASK_GROUPS)
        if len(sensitivity := frame_of(register, "sensitivity", profile)):
            save(curves.sensitivity_figure(sensitivity), folder / "sensitivity", sensitivity)
        if len(by_nouns := curves.by_fitting_nouns(results)):
            numbers = by_nouns[["substrate", "method", "nouns", *_ESTIMATE]]
            save(curves.fitting_nouns_figure(by_nouns), folder / "fitting-nouns", numbers)
        ridge = by_nouns.query("method == 'ridge' and phase == 'final'")
        if len(ridge) and (strata := order_by_number(register)):
            by_number = pd.DataFrame(
                {"substrate": substrate, "stratum": stratum} | cell
                for substrate, own in strata.items()
                for stratum, cell in own.items()
            )
            save(curves.order_figure(by_number, ridge), folder / "order", by_number)
