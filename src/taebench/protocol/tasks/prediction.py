"""I1: can the method say what an edit will do, before the decode is revealed?"""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from taebench.language.cohorts import sources
from taebench.methods.api import EVENTS, Interventions, events, targeted_events
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.bench import Bench
from taebench.protocol.energy import apply_edits
from taebench.protocol.interventions import draw_interventions
from taebench.protocol.task import (
    OVERALL,
    Band,
    Column,
    Counters,
    Metrics,
    Task,
)

if TYPE_CHECKING:
    from taebench.protocol.uncertainty import Draws, Estimate, Resampled

EVENT_GROUPS = ("target", "collateral", "unparsable")
CALIBRATION_BINS = 10
# Keeps the log loss of a wrong certainty finite.
PROBABILITY_FLOOR = 1e-6


def _interventions(attempt: Attempt, split: str) -> tuple[pd.DataFrame, Interventions]:
    """Return the item rows and the edits to predict: those that all methods get, then its own at dose 1."""
    encodings, items = attempt.bench.encodings, attempt.bench.factor_items(attempt.bench.test_role, split)
    shared, kinds = draw_interventions(items, encodings, split)
    parts = [(items.assign(edit=kinds), shared)]
    for own, edits in attempt.own_edits.get(split, []):
        z = encodings.under_test(own.source_text)
        moved = apply_edits(z, edits, encodings.moved(own.source_text, own.target_text), 1.0).vectors - z
        parts.append((own.assign(edit="own"), Interventions(z, moved, own.factor.to_numpy(str))))
    columns = (np.concatenate(column) for column in zip(*(drawn for _, drawn in parts), strict=True))
    return pd.concat([rows for rows, _ in parts], ignore_index=True), Interventions(*columns)


def _judge(attempt: Attempt, drawn: Interventions, committed: Answer) -> pd.DataFrame:
    bench, rows = attempt.bench, committed.rows
    predicted = attempt.vault.reveal(committed.name).astype(float)
    decodes = bench.decode(drawn.vectors + drawn.edits)
    parses = bench.certifier.parse(decodes)
    happened = np.array([events(*change) for change in zip(sources(rows), parses, strict=True)])
    base = bench.size_baseline()(drawn)
    judged = rows[["split", "item_id", "family", "certified"]].assign(
        **attempt.keys("I1"),
        factor=rows.edit,
        aimed_at=rows.factor,
        decoded_text=decodes,
        **{
            f"{name}_{event}": table[:, column]
            for name, table in (("predicted", predicted), ("happened", happened), ("base", base))
            for column, event in enumerate(EVENTS)
        },
    )
    return judged.sort_index()


def ask(attempt: Attempt, task: str) -> list[Judge]:
    """Fit the predictor, commit its probabilities for each split's edits, and return their judges."""
    assert attempt.method.predictor is not None
    predictor = attempt.fit("predictor", attempt.method.predictor)
    judges: list[Judge] = []
    for split in attempt.splits:
        name = f"{task}/{split}"
        rows, drawn = _interventions(attempt, split)
        rows = attempt.shuffled(rows, name)
        drawn = Interventions(*(column[rows.index] for column in drawn))
        output = attempt.call(predictor, deepcopy(drawn))
        attempt.commit(name, output, (len(rows), len(EVENTS)), probabilities=True)
        judges.append(partial(_judge, attempt, drawn, Answer(rows, name)))
    return judges


def count(rows: pd.DataFrame) -> Counters:
    """Return what each judged row adds to the counts of its noun family."""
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


def metrics(cell: Resampled, factor: str, kind: str) -> Metrics:
    """Return how to compute each score of one cell."""

    def over(groups: tuple[str, ...], suffix: str) -> Metrics:
        def total(counter: str) -> Draws:
            return np.sum([cell[f"{counter}_{group}"] for group in groups], axis=0)

        def gaps() -> Draws:
            return np.sum([np.abs(total(f"gap{index}")) for index in range(CALIBRATION_BINS)], axis=0)

        return {
            f"brier_skill{suffix}": lambda: cell.estimate(1 - total("brier") / total("base_brier")),
            f"log_loss{suffix}": lambda: cell.estimate(total("log_loss") / total("events")),
            f"calibration_error{suffix}": lambda: cell.estimate(gaps() / total("events")),
        }

    metrics = over(EVENT_GROUPS, "")
    for group in EVENT_GROUPS:
        metrics |= over((group,), f"_{group}")
    return metrics


def _summed(counts: Any, counter: str) -> Any:
    return sum(counts[f"{counter}_{group}"] for group in EVENT_GROUPS)


class _Prediction(Task):
    def prepare(self, bench: Bench, splits: Sequence[str]) -> None:
        bench.size_baseline()
        for split in splits:
            shared, _ = draw_interventions(bench.factor_items(bench.test_role, split), bench.encodings, split)
            bench.decode(shared.vectors + shared.edits)

    def rows_to_count(self, rows: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([rows, rows[rows.factor != "own"].assign(factor=OVERALL)], ignore_index=True)

    def difference(self, factor: str, own: Resampled, rival: Resampled) -> Estimate:
        return own.estimate((_summed(rival, "brier") - _summed(own, "brier")) / _summed(own, "base_brier"))

    def by_family(self, counts: pd.DataFrame) -> pd.Series:
        base = _summed(counts := counts[counts.factor == OVERALL], "base_brier")
        return 1 - _summed(counts, "brier") / base.where(base > 0)


TASK = _Prediction(
    name="I1",
    group="Predict",
    part="predictor",
    ask=ask,
    count=count,
    metrics=metrics,
    bands=[
        Band(
            "I1",
            "I1 effect prediction: Brier skill over the baseline",
            [Column(group, OVERALL, f"brier_skill_{group}", (-1, 1)) for group in EVENT_GROUPS],
        )
    ],
    headline="brier_skill",
    has_overall=True,
    calibrated=True,
    position=6,
    turn=8,
)
