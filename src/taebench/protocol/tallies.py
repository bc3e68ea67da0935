"""Item rows to counts by family. The counts are all that scoring needs, and they are kept in git."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from taebench.methods.api import EVENTS, targeted_events

CELL = ["task", "factor", "variant", "kind", "split", "dose"]
EVENT_GROUPS = ("target", "collateral", "unparsable")
CALIBRATION_BINS = 10
# Keeps the log loss of a wrong certainty finite.
PROBABILITY_FLOOR = 1e-6

Counters = dict[str, Any]


def _on_certified(rows: pd.DataFrame, *columns: str) -> Counters:
    return {column: rows[column] * rows.certified.astype(float) for column in columns}


def _on_both_sets(rows: pd.DataFrame, *columns: str) -> Counters:
    return _on_certified(rows, *columns) | {f"{column}_full": rows[column] for column in columns}


def _reading(rows: pd.DataFrame) -> Counters:
    """AUC compares questions within a family, which makes it a ratio of sums like every other score."""
    scored = rows.certified & rows.score.notna()
    yes, no = scored & rows.positive, scored & ~rows.positive
    keys = [rows[key] for key in ("factor", "variant", "split", "family")]
    ranks = rows.score.where(scored).groupby(keys).rank() - rows.score.where(yes).groupby(keys).rank()
    auc = {"auc_wins": ranks.fillna(0), "auc_pairs": yes * no.groupby(keys).transform("sum")}
    return _on_both_sets(rows, "correct") | _on_certified(rows, "lens_correct", "chance") | auc


def _absence(rows: pd.DataFrame) -> Counters:
    rows = rows.assign(
        committed=rows.stake > 0, correct=(1 + np.sign(rows.won)) / 2, confidence=(1 + rows.stake) / 2
    )
    return _on_certified(rows, "stake", "won", "committed", "correct", "confidence")


def _reconstruction(rows: pd.DataFrame) -> Counters:
    return _on_both_sets(rows, "success") | _on_certified(rows, "cosine", "squared_error", "squared_spread")


def _composition(rows: pd.DataFrame) -> Counters:
    return _on_both_sets(rows, "success", "token_f1_native", "token_f1_text") | _on_certified(
        rows, "constituents", "arrangement"
    )


def _editing(rows: pd.DataFrame) -> Counters:
    nulls = [column for column in rows if column.startswith("null_")]
    return (
        _on_both_sets(rows, "success", "target_success", "preserved")
        | _on_certified(rows, "oracle_success", "abstained", *nulls)
        | {"invalid": rows.invalid, "proposed_ratio": rows.proposed_ratio.fillna(0), "valid": ~rows.invalid}
    )


def _prediction(rows: pd.DataFrame) -> Counters:
    predicted, happened, base = (
        rows[[f"{name}_{event}" for event in EVENTS]].to_numpy(float)
        for name in ("predicted", "happened", "base")
    )
    target, unparsable = targeted_events(rows.aimed_at.to_numpy(str)), np.array(EVENTS) == "unparsable"
    given = np.where(happened, predicted, 1 - predicted).clip(PROBABILITY_FLOOR)
    bins = np.minimum(predicted * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    terms = {
        "events": np.ones_like(predicted),
        "brier": (predicted - happened) ** 2,
        "base_brier": (base - happened) ** 2,
        "log_loss": -np.log(given),
    } | {f"gap{index}": (predicted - happened) * (bins == index) for index in range(CALIBRATION_BINS)}
    return {
        f"{name}_{group}": (term * members).sum(1) * rows.certified.to_numpy()
        for group, members in zip(EVENT_GROUPS, (target, ~target & ~unparsable, unparsable), strict=True)
        for name, term in terms.items()
    }


_COUNTERS: dict[str, Callable[[pd.DataFrame], Counters]] = {
    "R1": _reading,
    "R2": _reading,
    "A1": _absence,
    "C1": _reconstruction,
    "C2": _composition,
    "I1": _prediction,
    "I2": _editing,
}


def tally(task: str, rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each cell and family. An item that is asked two questions counts once."""
    if task == "I1":
        rows = pd.concat([rows, rows[rows.factor != "own"].assign(factor="all")], ignore_index=True)
    counters = pd.DataFrame({"items": 1.0, "certified": rows.certified, **_COUNTERS[task](rows)}).astype(
        float
    )
    if task in ("R1", "R2", "A1"):
        counters /= 2
    keys = rows.reindex(columns=[*CELL, "family"])
    sums = pd.concat([keys, counters], axis=1).groupby([*CELL, "family"], dropna=False).sum()
    # Exact for counts, and half the size in git for the rest.
    return sums.astype("float32").reset_index()


def with_nulls(edits: pd.DataFrame, generic: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Beside each I2 row that is no null: every null's success on that item, averaged over its draws."""
    item = ["item_id", "dose"]
    for name, rows in generic.items():
        edits = edits.join(rows.groupby(item).success.mean().rename(f"null_{name}"), on=item)
    refits = edits[edits.kind == "null"]
    of_variant = refits.variant.str.replace(r"/?shuffled-\d+$", "", regex=True)
    shuffled = refits.assign(variant=of_variant).groupby([*item, "variant"]).success.mean()
    if len(shuffled):
        edits = edits.join(shuffled.rename("null_shuffled"), on=[*item, "variant"])
    nulls = [column for column in edits if column.startswith("null_")]
    edits = edits.assign(null_best_for_item=edits[nulls].max(axis=1))
    nulls.append("null_best_for_item")
    edits[nulls] = edits[nulls].where(edits.kind != "null").fillna(0.0)
    return edits
