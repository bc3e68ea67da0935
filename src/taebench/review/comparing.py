"""Compare one method with each other entrant, with intervals on the differences from the same resamples."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.base.tables import read_table
from taebench.protocol.scoring import CELL
from taebench.protocol.task import OVERALL
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import BootstrapSettings, Estimate, Resampled
from taebench.provenance.register.database import Row
from taebench.provenance.stores import connect
from taebench.review.method_facts import profile_with, scores_beside

COLUMNS = [
    *("substrate", "split", "task", "factor", "variant", "metric", "status", "value", "ci_low", "ci_high"),
    *("rival", "rival_kind", "rival_value", "difference", "difference_low", "difference_high", "run_key"),
]


def paired_difference(
    task: str, factor: str, own: pd.DataFrame, rival: pd.DataFrame, settings: BootstrapSettings
) -> Estimate:
    """Return one method's score minus a rival's, with an interval from the same resamples of both.

    `own` and `rival` each hold one cell's counts, with a row for each noun family.
    """
    own, rival = (table.set_index("family").sort_index().drop(columns=CELL) for table in (own, rival))
    if not own.index.equals(rival.index):
        raise TaeBenchError(f"{task} {factor}: the two runs had other items. Run `taebench repro`.")
    first, second = (Resampled({name: t[name].to_numpy(float) for name in t}, settings) for t in (own, rival))
    return TASKS[task].difference(factor, first, second)


def _headline_cells(results: pd.DataFrame) -> pd.DataFrame:
    tasks, overall = results.task.map(TASKS.get), results.factor == OVERALL
    is_primary = results.split == [task.primary_split for task in tasks]
    on_split = is_primary | results.split.str.startswith("own-")
    on_split &= overall | np.array([not task.has_overall for task in tasks])
    # A task that spans splits has no counts for its overall row, so its cells are compared one by one.
    on_split = on_split.mask(np.array([task.spans_splits for task in tasks]), ~overall)
    cells = results[on_split & (results.metric == [task.headline for task in tasks])]
    return cells[(cells.status != "not_applicable") & (cells.kind != "null") & (cells.dose.fillna(1) == 1)]


def _rows(root: Path, results: pd.DataFrame, method: str) -> Iterator[Row]:
    keys, table = ["substrate", "task", "factor", "split"], cache(read_table)
    against_nulls = results[(results.dose == 1) & results.metric.isin(["best_null", "premium"])]
    nulls = against_nulls.set_index([*keys, "method", "variant", "metric"]).sort_index()

    def counts(cell: Any) -> pd.DataFrame:
        rows = table(root / cell.path / f"counts-{cell.task}.parquet")
        is_own = (rows.factor == cell.factor) & (rows.split == cell.split) & (rows.variant == cell.variant)
        return rows[is_own & (rows.dose.fillna(1) == 1)]

    def against(own: Any, entrants: pd.DataFrame) -> Iterator[tuple]:
        if own.task == "I2":
            key = own.substrate, own.task, own.factor, own.split, method, own.variant
            best, premium = (nulls.loc[(*key, metric)] for metric in ("best_null", "premium"))
            yield "best null", "null", best.value, *premium[["value", "ci_low", "ci_high"]]
        settings = BootstrapSettings(**json.loads(own.bootstrap))
        rivals = entrants[(entrants.method != method) & entrants.kind.isin(["baseline", "method"])]
        for rival in rivals[rivals.status == "measured"].itertuples():
            difference = paired_difference(own.task, own.factor, counts(own), counts(rival), settings)
            yield f"{rival.method}/{rival.variant}".rstrip("/"), rival.kind, rival.value, *difference

    for _, entrants in _headline_cells(results).groupby(keys):
        for own in entrants[entrants.method == method].itertuples():
            row = {name: getattr(own, name, None) for name in COLUMNS}
            found = against(own, entrants) if own.status == "measured" else ()
            yield from [row | dict(zip(COLUMNS[10:16], each, strict=True)) for each in found] or [row]


def compare(root: Path, method: str, profile: str) -> pd.DataFrame:
    """Return a row for each of a method's headline cells and each rival. Authored codes are left out."""
    with connect(root) as register:
        results = scores_beside(register, method, profile_with(register, root, method, profile))
    return pd.DataFrame(_rows(root, results, method), columns=COLUMNS)


def best_rivals(compared: pd.DataFrame) -> pd.DataFrame:
    """Keep only the strongest rival of each kind in each cell of a table from `compare`."""
    ranked = compared.sort_values("rival_value", ascending=False, kind="stable")
    return ranked.drop_duplicates([*COLUMNS[:5], "rival_kind"]).sort_index()
