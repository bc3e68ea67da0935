"""What the stages that measure share: the authored codes, and the record of a study on one substrate."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from taebench.pipeline.evaluation.subject import Subject
from taebench.pipeline.stage import Stage
from taebench.provenance.records.record import Recipe, metric_name
from taebench.studies.calibration import CalibrationSettings, CodeSettings
from taebench.studies.parts.measuring import Measurement, as_table


def record_measurements(
    stage: Stage,
    recipe: Recipe,
    study: str,
    found: Iterable[Measurement],
    *,
    details: dict[str, Any],
    **fields: Any,
) -> None:
    """Record a study's measurements as one run, with their counts and examples.

    `details` and `fields` go into the record.
    """
    found = list(found)
    tables = {"measurements": (table := as_table(found))}
    for name, field in (("counts-measurements", "counts"), ("examples", "examples")):
        if parts := [
            rows.assign(metric=metric, condition=condition)
            for metric, condition, each in found
            if (rows := getattr(each, field)) is not None and len(rows)
        ]:
            tables[name] = pd.concat(parts)
    metrics = {
        metric_name(row.metric, row.condition) + suffix: getattr(row, column)
        for row in table[table.status == "measured"].itertuples()
        for suffix, column in (("", "value"), (".ci_low", "ci_low"), (".ci_high", "ci_high"))
    }
    stage.record(
        recipe,
        outputs=[],
        tables=tables,
        metrics=metrics,
        details=details | {"study": study},
        **fields,
    )


def authored_subjects(stage: Stage) -> list[Subject]:
    """Return the authored codes that the stage's parameters describe."""
    noise = stage.settings("calibration", CalibrationSettings).noise
    codes = stage.settings("authored", CodeSettings).codes(noise)
    return [Subject(stage.profile, name, code=code) for name, code in codes.items()]
