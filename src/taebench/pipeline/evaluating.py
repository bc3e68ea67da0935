"""Run methods on a bench, and save what they did."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.pipeline.outcomes import Summary, rows_file
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import Bench
from taebench.protocol.evaluator import EVERYWHERE, PRIMARY, Evaluation, EvaluationSettings, try_methods
from taebench.tables import write_table


def _save(stage: Stage, folder: Path, summary: Summary, found: Evaluation | MethodError) -> None:
    if isinstance(found, MethodError):
        # Without the nulls, no editor's premium could be trusted.
        if summary.kind in ("null", "control"):
            raise found
        print(f"Failed on {summary.substrate}: {found}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        outcome: dict[str, Any] = {"failure": str(found)}
    else:
        for task, rows in found.rows.items():
            write_table(rows_file(folder, task), rows)
        outcome = {name: getattr(found, name) for name in ("used_access", "unsupported", "diagnostics")}
    summary.model_copy(update=outcome).save(folder)
    stage.stamp(summary.recipe, getattr(found, "compute_seconds", None))


def evaluate_methods(
    stage: Stage,
    methods: Sequence[Method],
    bench: Bench,
    parent: Path,
    *,
    substrate: str,
    rung: str,
    details: dict[str, Any],
    inputs: Sequence[Path] = (),
    primary_only: bool = False,
    failure: MethodError | None = None,
) -> None:
    """A method that fails is saved as having failed. With `failure`, they all are, and none is run."""
    settings = stage.settings("evaluation", EvaluationSettings)
    shared, scope = stage.recipe(inputs=inputs), PRIMARY if primary_only else EVERYWHERE
    outcomes = [failure] * len(methods) if failure else try_methods(methods, bench, settings, parent, scope)
    for method, found in zip(methods, outcomes, strict=True):
        # A method may bring an original of its own, but it cannot declare the substrate to be one.
        own = {key: name for key, name in method.details.get("originals", {}).items() if key == "dictionary"}
        originals = {"originals": details.get("originals", {}) | own} if own else {}
        summary = Summary(
            recipe=shared.model_copy(update={"name": f"{shared.name}.{substrate}.{method.name}"}),
            substrate=substrate,
            rung=rung,
            method=method.name,
            kind=method.kind,
            paired_reader=method.paired_reader,
            declared_access=method.access.model_dump(mode="json"),
            details=details | originals | ({"method": dict(method.details)} if method.details else {}),
        )
        _save(stage, parent / method.name, summary, found)
