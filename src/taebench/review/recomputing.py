"""`verify --deep`: compute every score and interval again, from the counts and the item rows in git."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from taebench.base.git import write_files
from taebench.base.jobs.running import run_jobs
from taebench.base.source import PREFIX, path_of, source_files
from taebench.base.tables import read_table
from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.pipeline.evaluation.scoring import headlines
from taebench.protocol.tallies import CELL
from taebench.provenance.checks.findings import Findings
from taebench.provenance.records.contracts import released_behaviour
from taebench.provenance.records.own_commit import Commits
from taebench.provenance.records.published import RUNS, Run, inspect, visible_folders
from taebench.provenance.records.record import FileHash, metric_name
from taebench.provenance.records.staleness import code_changes_since
from taebench.review import rescoring
from taebench.review.rescoring import scores_again

# Scores may differ by this much, because another processor adds in another order.
_TOLERANCE = 1e-9
_SHOWN = 5


def table_differences(
    file: Path, stored: pd.DataFrame, again: pd.DataFrame, keys: list[str], source: str
) -> Iterator[str]:
    """Yield a line for each value in which the table in `file` differs from what `source` gives `again`."""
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


def _metric_differences(run: Run, in_table: dict[str, float]) -> Iterator[str]:
    for name in sorted(in_table.keys() & run.record.metrics.keys()):
        if not abs(run.record.metrics[name] - in_table[name]) <= _TOLERANCE:
            yield f"{run.folder}: its record's {name} is {run.record.metrics[name]}, not {in_table[name]}"


def _edit_differences(run: Run, counts: pd.DataFrame, items: pd.DataFrame) -> Iterator[str]:
    rows = read_table(run.folder / "edits.parquet").merge(items, on="item_id")
    outcomes = ["success", "target_success", "preserved", "abstained", "oracle_success"]
    rows[outcomes] = rows[outcomes].mul(rows.certified, axis=0)
    keys = ["variant", "factor", "family"]
    again = rows.groupby(keys)[[*outcomes, "certified"]].sum().reset_index()
    primary = counts[(counts.split == PRIMARY_SPLIT) & (counts.dose == 1)]
    return table_differences(run.folder / "counts-I2.parquet", primary, again, keys, "its item rows")


def _has(run: Run, *names: str) -> bool:
    return any(file.path in names for file in run.record.files)


def _inconsistencies(run: Run, certifications: dict[FileHash, Path]) -> Iterator[str]:
    """Yield each place where a run's files disagree with each other. No change to a scorer explains that."""
    if not run.record.method:
        stored = read_table(run.folder / "measurements.parquet")
        names = list(map(metric_name, stored.metric, stored.condition))
        yield from _metric_differences(run, stored.value.set_axis(names).dropna().to_dict())
        return
    yield from _metric_differences(run, headlines(read_table(run.folder / "results.parquet")))
    for used in run.record.recipe.inputs if _has(run, "edits.parquet") else ():
        if items := certifications.get(used):
            yield from _edit_differences(run, read_table(run.folder / "counts-I2.parquet"), read_table(items))


def score_differences(run: Run, again: pd.DataFrame) -> list[str]:
    """Return a line for each score of a run that differs from the one that its counts give `again`."""
    file = run.folder / ("results.parquet" if run.record.method else "measurements.parquet")
    stored, keys = read_table(file), [*CELL, "metric"] if run.record.method else ["metric", "condition"]
    stored = stored if run.record.method else stored.merge(again[keys])
    return list(table_differences(file, stored, again, keys, "its family counts"))


class _Recomputed(NamedTuple):
    inconsistencies: list[str]
    # Where the stored scores differ from those of today's scorer.
    differences: list[str]
    # How many of a study's measurements have no counts behind them.
    uncounted: int


def _recompute(run: Run, certifications: dict[FileHash, Path]) -> _Recomputed:
    faults, differences, counted = list(_inconsistencies(run, certifications)), [], 0
    if run.record.method or _has(run, "counts-measurements.parquet"):
        try:
            again = scores_again(run.folder)
            differences, counted = score_differences(run, again), len(again)
        except (KeyError, ValueError) as error:
            differences = [f"{run.folder}: its counts cannot be scored: {error!r}"]
    if run.record.method:
        return _Recomputed(faults, differences, 0)
    measured = read_table(run.folder / "measurements.parquet").status == "measured"
    return _Recomputed(faults, differences, max(int(measured.sum()) - counted, 0))


def _scorer_has_changed(run: Run, changes: list[str]) -> bool:
    scorers = source_files("taebench.protocol.scoring", "taebench.studies.parts.measuring")
    return any(
        name in scorers or (name.startswith(PREFIX) and not path_of(name).exists()) for name in changes
    )


def _behaves_as_released(run: Run) -> bool:
    """Return whether the released scorers made a method's run, and today's give their reference cases."""
    from taebench.pipeline.contracts.reference_cases import differing_cases

    released, code = released_behaviour(), run.record.recipe.code
    theirs = run.record.method and all(
        code.get(name, own) == own for name, own in released["scorers"].items()
    )
    return bool(theirs) and run.record.version == 1 and not differing_cases(released["cases"])


def _by_own_commit(files: dict[str, bytes], runs: list[Run]) -> list[list[str]] | None:
    """Return each run's differences from what the source in `files` gives, or None if it no longer runs."""
    with TemporaryDirectory(prefix="taebench-rescore-") as scratch:
        write_files(Path(scratch), files)
        done = subprocess.run(
            [sys.executable, "-P", rescoring.__file__],
            input=json.dumps([str(run.folder.resolve()) for run in runs]).encode(),
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": str(Path(scratch, "src"))},
        )
        if done.returncode:
            return None
        return [
            score_differences(run, read_table(path))
            if (path := Path(scratch, f"{number}.parquet")).exists()
            else [f"{run.folder}: its own commit's code cannot score its counts"]
            for number, run in enumerate(runs)
        ]


def _add_faults(run: Run, faults: list[str], findings: Findings) -> None:
    findings.faults += faults[:_SHOWN]
    if len(faults) > _SHOWN:
        findings.faults.append(f"{run.folder}: and {len(faults) - _SHOWN} more differences")


def _explain(root: Path, differing: list[tuple[Run, list[str]]], findings: Findings) -> int:
    """Add to `findings` whether each run's scores differ because the scorer changed, or a file did.

    Return the number of runs for which that cannot be told.
    """
    runs = [run for run, _ in differing]
    commits, changes, unexplained = Commits(root, runs), code_changes_since(root, runs), []
    by_commit: dict[str, list[tuple[Run, list[str]]]] = defaultdict(list)
    for run, differences in differing:
        if not _scorer_has_changed(run, changes[run.entry.record_sha256]):
            _add_faults(run, differences, findings)
        elif commits.holds_package(run) and commits.departures(run) == []:
            by_commit[str(run.stamp.git_commit)].append((run, differences))
        elif _behaves_as_released(run):
            _add_faults(run, differences, findings)
        else:
            unexplained.append(differences[0])
    for commit, own in by_commit.items():
        print(f"Scoring {len(own)} runs with the code of commit {commit[:10]}…", file=sys.stderr)
        if (found := _by_own_commit(commits.files(commit) or {}, [run for run, _ in own])) is None:
            unexplained += [differences[0] for _, differences in own]
            continue
        for (run, _), faults in zip(own, found, strict=True):
            _add_faults(run, faults, findings)
        if sound := [today[0] for (_, today), faults in zip(own, found, strict=True) if not faults]:
            findings.changed.append(
                f"the scorer has changed since commit {commit[:10]}. {len(sound)} runs are right by that "
                f"commit's code, and differ by today's. The first: {sound[0]}"
            )
    if unexplained:
        findings.unchecked.append(
            f"the scores of {len(unexplained)} runs, which differ by today's scorer. It has changed "
            f"since, and their own cannot be run here. The first: {unexplained[0]}"
        )
    return len(unexplained)


def check_scores(root: Path, findings: Findings) -> None:
    """Compute the scores of every run on record again, and add what differs to `findings`."""
    runs, _ = inspect(visible_folders(root / RUNS))
    certifications = {
        file: run.folder / "items.parquet"
        for run in runs
        for file in run.record.outputs
        if _has(run, "items.parquet") and file.path.endswith("/items.parquet")
    }
    if not (scored := [run for run in runs if _has(run, "results.parquet", "measurements.parquet")]):
        return
    done = run_jobs([partial(_recompute, run, certifications) for run in scored], "recomputing")
    for run, found in zip(scored, done, strict=True):
        _add_faults(run, found.inconsistencies, findings)
    differing = [
        (run, found.differences) for run, found in zip(scored, done, strict=True) if found.differences
    ]
    checked = len(scored) - _explain(root, differing, findings)
    findings.checked.append(f"every score and interval of {checked} runs, from their counts and item rows")
    if uncounted := sum(found.uncounted for found in done):
        findings.unchecked.append(
            f"{uncounted} measurements that have no family counts; `--rerun CLAIM` measures them again"
        )
