"""Run methods on a bench, and save what they did."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from taebench.methods.api import Method
from taebench.pipeline.outcomes import Summary, rows_file
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import Bench
from taebench.protocol.evaluator import EvaluationSettings, evaluate
from taebench.tables import write_table


def evaluate_methods(
    stage: Stage,
    methods: Sequence[Method],
    bench: Bench,
    parent: Path,
    *,
    substrate: str,
    rung: str,
    details: dict[str, Any],
    primary_only: bool = False,
) -> None:
    settings = stage.settings("evaluation", EvaluationSettings)
    shared = stage.recipe()
    evaluations = evaluate(methods, bench, settings, parent, primary_only=primary_only)
    for method, evaluation in zip(methods, evaluations, strict=True):
        folder = parent / method.name
        for task, rows in evaluation.rows.items():
            write_table(rows_file(folder, task), rows)
        recipe = shared.model_copy(update={"name": f"{shared.name}.{substrate}.{method.name}"})
        Summary(
            recipe=recipe,
            substrate=substrate,
            rung=rung,
            method=method.name,
            kind=method.kind,
            paired_reader=method.paired_reader,
            declared_access=method.access.model_dump(mode="json"),
            used_access=evaluation.used_access,
            unsupported=list(evaluation.unsupported),
            diagnostics=evaluation.diagnostics,
            details=details,
        ).save(folder)
        stage.stamp(recipe, evaluation.compute_seconds)
