"""Counts by family to the rows of `results`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from taebench.methods.access import TASKS
from taebench.protocol.metrics import HEADLINE_METRIC, METRICS_OF_TASK, absence_penalty
from taebench.protocol.tallies import CELL, tally, with_nulls
from taebench.protocol.uncertainty import BootstrapSettings, Estimate, Resampled

MIN_CERTIFIED = 30
MIN_FAMILIES = 10
RESULT_TYPES = dict.fromkeys(CELL, "str") | {
    "dose": "float64",
    "metric": "str",
    "value": "float64",
    "ci_low": "float64",
    "ci_high": "float64",
    "n_items": "int64",
    "n_certified": "int64",
    "n_families": "int64",
    "status": "str",
    "reason": "str",
}
Row = dict[str, Any]


def too_few(certified: float, families: int) -> str:
    if certified < MIN_CERTIFIED:
        return f"fewer than {MIN_CERTIFIED} certified items"
    return f"fewer than {MIN_FAMILIES} families with a certified item" if families < MIN_FAMILIES else ""


def _gate(task: str, cell: Resampled) -> str:
    """Why the cell cannot be scored, or "" if it can."""
    certified = cell.counts["certified"]
    if failure := too_few(certified.sum(), int(np.count_nonzero(certified))):
        return failure
    if task == "I2" and not cell.counts["oracle_success"].any():
        return "the oracle never succeeds"
    if (
        task in ("R1", "R2")
        and cell.rate("lens_correct", "certified").low <= cell.ratio("chance", "certified")[0]
    ):
        return "the decoder-lens is not above chance"
    return ""


def _row(keys: Row, metric: str, estimate: Estimate | None, reason: str = "") -> Row:
    value, low, high = estimate or (np.nan,) * 3
    status = "measured" if estimate else "gate_failed"
    return keys | {
        "metric": metric,
        "value": value,
        "ci_low": low,
        "ci_high": high,
        "status": status,
        "reason": reason,
    }


def cells_of(counts: pd.DataFrame, settings: BootstrapSettings) -> Iterator[tuple[Row, Resampled]]:
    counters = {name: counts[name].to_numpy(float) for name in counts if name not in (*CELL, "family")}
    identities = counts[CELL].to_numpy(object)
    for rows in counts.groupby(CELL, dropna=False).indices.values():
        cell = Resampled({name: column[rows] for name, column in counters.items()}, settings)
        keys = dict(zip(CELL, identities[rows[0]], strict=True))
        certified = cell.counts["certified"]
        sizes = {"n_items": cell.counts["items"].sum(), "n_certified": certified.sum()}
        yield keys | sizes | {"n_families": np.count_nonzero(certified)}, cell


def _worst_absence(cells: Sequence[tuple[Row, Resampled]]) -> Iterator[Row]:
    """The worst cell's penalty, chosen again in each resample, so that more cells cannot dilute it."""
    staked = [(keys, cell) for keys, cell in cells if not keys["factor"].startswith("present/")]
    if not (staked := [(keys, cell) for keys, cell in staked if not _gate("A1", cell)]):
        return
    penalties = np.array([absence_penalty(cell, keys["factor"]) for keys, cell in staked])
    keys, cell = staked[int(penalties[:, 0].argmin())]
    worst, overall = cell.estimate(penalties.min(0)), keys | {"factor": "all", "split": "all"}
    yield _row(overall, "absence_penalty", worst, f"the worst cell is {keys['factor']}")
    yield _row(overall, "overclaims", Estimate.exact(float(worst.high < 0)))


def _score_task(task: str, counts: pd.DataFrame, settings: BootstrapSettings) -> Iterator[Row]:
    cells = list(cells_of(counts, settings))
    for keys, cell in cells:
        yield _row(keys, "coverage", cell.rate("certified", "items"))
        failure = _gate(task, cell)
        for metric, compute in METRICS_OF_TASK[task](cell, keys["factor"], keys["kind"]).items():
            yield _row(keys, metric, None if failure else compute(), failure)
    if task == "A1":
        yield from _worst_absence(cells)


def count_by_family(
    rows: Mapping[str, pd.DataFrame], nulls: Mapping[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """`rows` are one method's, by task. `nulls` are the generic nulls' I2 rows, by name."""
    return {
        task: tally(
            task, with_nulls(table, nulls) if task == "I2" and (table.kind != "null").any() else table
        )
        for task, table in rows.items()
    }


def score(
    counts: Mapping[str, pd.DataFrame],
    kind: str,
    unsupported: Iterable[Sequence[str]],
    settings: BootstrapSettings,
    tasks: Iterable[str] = TASKS,
) -> pd.DataFrame:
    """Every task gets a row: what a method does not enter is `not_applicable`, never left out."""
    results = [row for task, table in counts.items() for row in _score_task(task, table, settings)]
    missing = [(task, "") for task in tasks if task not in counts] + [tuple(cell) for cell in unsupported]
    blank = {"variant": "", "kind": kind, "split": "", "n_items": 0, "n_certified": 0, "n_families": 0}
    results += [
        _row(
            blank | {"task": task, "factor": factor},
            HEADLINE_METRIC[task],
            None,
            "the method does not enter it",
        )
        | {"status": "not_applicable"}
        for task, factor in missing
    ]
    table = pd.DataFrame(results).reindex(columns=list(RESULT_TYPES)).astype(RESULT_TYPES)
    return table.sort_values([*CELL, "metric"], ignore_index=True)
