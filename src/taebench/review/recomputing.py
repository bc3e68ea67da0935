"""`verify --deep`: every score and interval again, from the family counts and the item rows in git."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.parallel import run_jobs
from taebench.pipeline.scoring import headlines
from taebench.protocol.scoring import score
from taebench.protocol.tallies import CELL
from taebench.protocol.uncertainty import BootstrapSettings
from taebench.provenance.code import source_files, source_hash
from taebench.provenance.findings import Findings
from taebench.provenance.shelf import RUNS, Run, inspect, visible_folders
from taebench.studies.measuring import estimate_from
from taebench.tables import read_table

_ESTIMATE = ["value", "ci_low", "ci_high"]
# Another processor adds in another order.
_TOLERANCE = 1e-9
_SHOWN = 5


def _differences(
    file: Path, stored: pd.DataFrame, again: pd.DataFrame, keys: list[str], source: str
) -> Iterator[str]:
    both = stored.merge(again, "outer", on=keys, suffixes=("", "_again"))
    for column in again.columns.drop(keys):
        ours, theirs = both[column], both[f"{column}_again"]
        if pd.api.types.is_numeric_dtype(ours):
            wrong = ~np.isclose(ours, theirs, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
        else:
            wrong = ours != theirs
        for row in both[wrong].to_dict("records"):
            cell = " ".join(str(row[key]) for key in keys if row[key] and pd.notna(row[key]))
            yield f"{file}: {column} of {cell} is {row[column]}, but {source} give {row[f'{column}_again']}"


def _metric_differences(run: Run, again: dict[str, float]) -> Iterator[str]:
    for name, value in again.items():
        if not abs(run.record.metrics.get(name, np.nan) - value) <= _TOLERANCE:
            yield f"{run.folder}: its record's {name} is {run.record.metrics.get(name)}, not {value}"


def _edit_differences(run: Run, counts: pd.DataFrame, items: pd.DataFrame) -> Iterator[str]:
    rows = read_table(run.folder / "edits.parquet").merge(items, on="item_id")
    outcomes = ["success", "target_success", "preserved", "abstained", "oracle_success"]
    rows[outcomes] = rows[outcomes].mul(rows.certified, axis=0)
    keys = ["variant", "factor", "family"]
    again = rows.groupby(keys)[[*outcomes, "certified"]].sum().reset_index()
    primary = counts[(counts.split == PRIMARY_SPLIT) & (counts.dose == 1)]
    return _differences(run.folder / "counts-I2.parquet", primary, again, keys, "its item rows")


def _method_faults(run: Run, certifications: dict[str, Path]) -> Iterator[str]:
    stored = read_table(file := run.folder / "results.parquet")
    counts = {
        Path(each.path).stem.removeprefix("counts-"): read_table(run.folder / each.path)
        for each in run.record.files
        if each.path.startswith("counts-")
    }
    left_out = stored[(stored.status == "not_applicable") & (stored.factor != "")]
    bootstrap = BootstrapSettings(**run.record.recipe.parameters["bootstrap"])
    again = score(
        counts,
        run.record.details["kind"],
        left_out[["task", "factor"]].to_numpy(),
        bootstrap,
        stored.task.unique(),
    )
    yield from _differences(file, stored, again, [*CELL, "metric"], "its family counts")
    yield from _metric_differences(run, headlines(again))
    for used in run.record.recipe.inputs if "I2" in counts else ():
        if items := certifications.get(used.path):
            yield from _edit_differences(run, counts["I2"], read_table(items))


def _study_faults(run: Run) -> tuple[list[str], int]:
    """Also returns how many of its measurements have no counts behind them."""
    stored, keys = read_table(file := run.folder / "measurements.parquet"), ["metric", "condition"]
    names = (stored.metric + "/" + stored.condition).str.replace(" - ", " minus ")
    faults = list(_metric_differences(run, stored.value.set_axis(names).dropna().to_dict()))
    if not any(each.path == "counts-measurements.parquet" for each in run.record.files):
        return faults, int((stored.status == "measured").sum())
    bootstrap = BootstrapSettings(**run.record.recipe.parameters["bootstrap"])
    cells = read_table(run.folder / "counts-measurements.parquet").groupby(keys)
    again = pd.DataFrame(
        [(*key, *estimate_from(rows, bootstrap)) for key, rows in cells], columns=keys + _ESTIMATE
    )
    faults += _differences(file, stored.merge(again[keys]), again, keys, "its family counts")
    return faults, int((stored.status == "measured").sum()) - len(again)


def _scored_by_this_code(run: Run) -> bool:
    scorers = source_files(
        "taebench.protocol.scoring" if run.record.method else "taebench.protocol.uncertainty"
    )
    return all(run.record.recipe.code.get(name) in (None, source_hash(name)) for name in scorers)


def _recompute(run: Run, certifications: dict[str, Path]) -> tuple[list[str], int]:
    return (list(_method_faults(run, certifications)), 0) if run.record.method else _study_faults(run)


def _with_table(runs: Sequence[Run], *names: str) -> list[Run]:
    return [run for run in runs if run.entry.current and any(file.path in names for file in run.record.files)]


def check_scores(root: Path, findings: Findings) -> None:
    runs, _ = inspect(visible_folders(root / RUNS))
    certifications = {
        file.path: run.folder / "items.parquet"
        for run in _with_table(runs, "items.parquet")
        for file in run.record.outputs
        if file.path.endswith("/items.parquet")
    }
    if not (scored := _with_table(runs, "results.parquet", "measurements.parquet")):
        return
    done = run_jobs([partial(_recompute, run, certifications) for run in scored], "recomputing")
    for run, (faults, _) in zip(scored, done, strict=True):
        findings.faults += faults[:_SHOWN]
        if len(faults) > _SHOWN:
            findings.faults.append(f"{run.folder}: and {len(faults) - _SHOWN} more differences")
        if faults and not _scored_by_this_code(run):
            findings.faults.append(
                f"{run.folder}: the scoring code has changed since, which may be the cause"
            )
    findings.checked.append(
        f"every score and interval of {len(scored)} runs, from their counts and item rows"
    )
    if uncounted := sum(count for _, count in done):
        findings.unchecked.append(
            f"{uncounted} measurements that have no family counts; `--rerun CLAIM` measures them again"
        )
