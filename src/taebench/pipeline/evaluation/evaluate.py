"""Evaluate methods. Every stage that scores a method comes through here.

The stages `decode` and `score` each run one half, so that DVC keeps the decodes when only scoring changes.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.pipeline.evaluation.answering import Opened, answer
from taebench.pipeline.evaluation.scoring import score_methods
from taebench.pipeline.stage import Stage
from taebench.protocol.cells import Cell


def evaluate(
    stage: Stage,
    opened: Opened,
    methods: Sequence[Method],
    cells: Sequence[Cell],
    folder: Path,
    *,
    inputs: Iterable[Path] = (),
    beside: Iterable[Path] = (),
    split: str | None = None,
    failure: MethodError | None = None,
) -> dict[str, pd.DataFrame | None]:
    """Score `methods` in `cells`, on the substrate and cohort in `opened`, and write a record for each.

    Return each method's results, or None where it failed. Item rows go under `folder`. `answer` explains
    `failure`, and `score_methods` the other options.
    """
    answered = answer(stage, opened, methods, cells, folder, failure)
    return score_methods(stage, answered, inputs, beside=beside, split=split)
