"""What `dvc metrics` and `dvc plots` show: the project's headline scores, and its curves."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection

from taebench.base.files import write_json, write_text
from taebench.protocol.tasks import TASKS
from taebench.report.labels import primary
from taebench.report.outputs import METRICS, PLOTS, REPORTS
from taebench.report.queries import frame_of


def _headline_scores(results: pd.DataFrame) -> pd.DataFrame:
    """Return each method's and baseline's headline in each cell, with other item sets' as SPLIT/FACTOR."""
    rows = results.query("status == 'measured' and is_declared and kind in ('method', 'baseline')")
    brought = rows[rows.is_natural | rows.split.str.startswith("own-")]
    brought = brought.assign(factor=brought.split + "/" + brought.factor, split=TASKS["I2"].primary_split)
    rows = pd.concat([task.headline_rows(own) for task in TASKS.values() for own in (rows, brought)])
    return rows.assign(
        panel=rows.substrate + ": " + rows.task + " " + rows.factor,
        method=(rows.method + "/" + rows.variant).str.removesuffix("/"),
        score=rows.value,
    )


def write_dvc_files(register: DuckDBPyConnection, results: pd.DataFrame) -> None:
    """Write `METRICS`, and the rows and templates of `PLOTS`, from the root's profile's `results`."""
    scores = _headline_scores(results)
    coverage = primary(results, "I2").query("status == 'measured' and metric == 'coverage'")
    worst = coverage.groupby("substrate").value.min().round(4)
    metrics: dict[Any, Any] = {name: {"worst_coverage": value} for name, value in worst.items()}
    for (substrate, task, factor), own in scores.groupby(["substrate", "task", "factor"]):
        by_method = own.set_index("method").score.round(4).to_dict()
        metrics.setdefault(substrate, {}).setdefault(task, {})[factor] = by_method
    write_json(REPORTS / METRICS, metrics)

    templates = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    series = (
        scores[["panel", "method", "kind", "score", "ci_low", "ci_high"]],
        frame_of(register, "training_curves"),
        frame_of(register, "dose_response"),
    )
    for (name, plot), rows in zip(PLOTS.items(), series, strict=True):
        write_text(REPORTS / name, rows.to_csv(index=False, float_format="%.4g"))
        write_json(template := Path(plot["template"]), templates[template.name])
