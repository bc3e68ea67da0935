"""Compare one method with each other entrant, with intervals on the differences from the same resamples."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.base.tables import read_table
from taebench.protocol.tallies import CELL
from taebench.protocol.task import OVERALL
from taebench.protocol.tasks import TASKS
from taebench.protocol.uncertainty import BootstrapSettings, Estimate, Resampled
from taebench.provenance.register.database import fetch
from taebench.provenance.stores import connect

Row = dict[str, Any]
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
    on_split = (results.split == [task.primary_split for task in tasks]) | results.split.str.startswith(
        "own-"
    )
    on_split &= overall | np.array([not task.has_overall for task in tasks])
    return results[
        (results.metric == [task.headline for task in tasks])
        & (results.status != "not_applicable")
        & (results.kind != "null")
        & (results.dose.fillna(1) == 1)
        # A task that spans splits has no counts for its overall row, so its cells are compared one by one.
        & on_split.mask(np.array([task.spans_splits for task in tasks]), ~overall)
    ]


def _rows(root: Path, results: pd.DataFrame, method: str) -> Iterator[Row]:
    cells, tables = _headline_cells(results), dict[Path, pd.DataFrame]()
    keys = ["substrate", "task", "factor", "split"]
    against_nulls = results[(results.dose == 1) & results.metric.isin(["best_null", "premium"])]
    nulls = against_nulls.set_index([*keys, "method", "variant", "metric"]).sort_index()

    def counts(cell: Any) -> pd.DataFrame:
        if (path := root / cell.path / f"counts-{cell.task}.parquet") not in tables:
            tables[path] = read_table(path)
        rows = tables[path][tables[path].dose.fillna(1) == 1]
        return rows[
            (rows.factor == cell.factor) & (rows.split == cell.split) & (rows.variant == cell.variant)
        ]

    for key, entrants in cells.groupby(keys):
        for own in entrants[entrants.method == method].itertuples():
            row = {name: getattr(own, name, None) for name in COLUMNS}
            rivals = entrants[(entrants.method != method) & entrants.kind.isin(["baseline", "method"])]
            if own.status != "measured":
                yield row
                continue
            settings = BootstrapSettings(**json.loads(own.bootstrap))
            found: list[tuple] = [
                (
                    "/".join(filter(None, (rival.method, rival.variant))),
                    *(rival.kind, rival.value),
                    *paired_difference(own.task, own.factor, counts(own), counts(rival), settings),
                )
                for rival in rivals[rivals.status == "measured"].itertuples()
            ]
            if own.task == "I2":
                best, premium = (nulls.loc[(*key, method, own.variant, m)] for m in ("best_null", "premium"))
                found.insert(0, ("best null", "null", best.value, *premium[["value", "ci_low", "ci_high"]]))
            yield from [row | dict(zip(COLUMNS[10:16], each, strict=True)) for each in found] or [row]


def compare(root: Path, method: str, profile: str) -> pd.DataFrame:
    """Return a row for each of a method's headline cells and each rival. Authored codes are left out."""
    with connect(root) as register:
        results = register.execute(
            """SELECT x.*, r.path, r.parameters->'bootstrap' AS bootstrap
            FROM results x JOIN runs r USING (record_sha256) WHERE x.profile = ? AND x.rung <> 'L1'
            ORDER BY x.method, length(variant), variant""",
            [profile],
        ).df()
        failures = fetch(register, "FROM failures WHERE profile = ? AND method = ?", profile, method)
    if method not in (known := set(results.method)):
        close = ", ".join(get_close_matches(method, known))
        raise TaeBenchError(
            f"{method} has no score: {failures[0]['failure']}"
            if failures
            else f"The profile {profile} has no scores of {method!r}." + (close and f" Close: {close}.")
        )
    return pd.DataFrame(_rows(root, results, method), columns=COLUMNS)


def best_rivals(compared: pd.DataFrame) -> pd.DataFrame:
    """Keep only the strongest rival of each kind in each cell of a table from `compare`."""
    ranked = compared.sort_values("rival_value", ascending=False, kind="stable")
    return ranked.drop_duplicates([*COLUMNS[:5], "rival_kind"]).sort_index()
