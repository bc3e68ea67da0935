"""The first half of an evaluation: fit the methods, commit their answers, then decode and judge them."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from taebench.base.opened_files import hub_downloads
from taebench.base.tables import write_table
from taebench.base.user_code import without_error_text
from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.pipeline.evaluation.summary import Summary, rows_file
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import Bench
from taebench.protocol.certification import too_few
from taebench.protocol.evaluator import Cell, Evaluation, EvaluationSettings, answer_and_judge


def _why_unscorable(bench: Bench) -> str:
    """Return why no cell on this bench can pass its gate, or "" if one may."""
    rows = pd.concat([bench.test.items, bench.test.joined.assign(factor="joined")])
    certified = rows[rows.certified.astype(bool)].groupby(["split", "factor"]).family
    causes = [too_few(len(own), own.nunique()) for _, own in certified] or [too_few(0, 0)]
    return causes[0] if all(causes) else ""


def _save(stage: Stage, folder: Path, summary: Summary, found: Evaluation | MethodError | None) -> None:
    outcome: dict[str, Any] = {}
    if isinstance(found, MethodError):
        # Without the nulls, no editor's premium could be trusted.
        if summary.kind in ("null", "control"):
            raise found
        print(f"Failed on {summary.substrate}: {found}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        outcome = {"failure": without_error_text(str(found))}
    elif found:
        for task, rows in found.rows.items():
            write_table(rows_file(folder, task), rows)
        outcome = {name: getattr(found, name) for name in ("used_access", "unsupported", "diagnostics")}
    summary.model_copy(update=outcome).save(folder)
    stage.stamp(summary.recipe, getattr(found, "compute_seconds", None))


def answer(
    stage: Stage,
    bench: Bench,
    about: dict[str, Any],
    methods: Sequence[Method],
    cells: Sequence[Cell],
    parent: Path,
    failure: MethodError | None = None,
) -> list[Path]:
    """Save each method's judged item rows in a folder under `parent`, and return those folders.

    `about` has the records' `substrate`, `rung` and `details`, and may have `inputs`. A method that fails is
    saved as having failed. With `failure`, they all are, and none is run.
    """
    settings = stage.settings("evaluation", EvaluationSettings)
    shared, substrate = stage.recipe(inputs=about.get("inputs", ())), about["substrate"]
    if skipped := _why_unscorable(bench):
        print(f"{substrate} has {skipped} in every cell, so only the oracle runs there.", flush=True)
    running = [own for own in methods if own.kind == "control" or not skipped]
    outcomes = (
        [failure] * len(running) if failure else answer_and_judge(bench, running, cells, settings, parent)
    )
    outcome_of = {method.name: found for method, found in zip(running, outcomes, strict=True)}
    for method in methods:
        found, details = outcome_of.get(method.name, failure), about["details"]
        files = [*getattr(found, "files", ()), *(method.outsider.files() if method.outsider else ())]
        added = {
            "method": dict(method.details),
            "downloads": hub_downloads(files),
            "skipped": not found and skipped,
        }
        # A method may declare its own dictionary to be an original, but not the substrate.
        if dictionary := method.details.get("originals", {}).get("dictionary"):
            added["originals"] = details.get("originals", {}) | {"dictionary": dictionary}
        named = shared.model_copy(update={"name": f"{stage.origin[0]}.{substrate}.{method.name}"})
        summary = Summary(
            recipe=stage.with_files(named, files),
            substrate=substrate,
            rung=about["rung"],
            method=method.name,
            kind=method.kind,
            paired_reader=method.paired_reader,
            declared_access=method.access.model_dump(mode="json"),
            details=details | {key: own for key, own in added.items() if own},
        )
        _save(stage, parent / method.name, summary, found)
    return [parent / method.name for method in methods]
