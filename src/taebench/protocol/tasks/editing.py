"""I2: can the method change one factor and nothing else?"""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.language.factors import FACTORS
from taebench.methods.api import EditRequest
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.edits import judge_edits
from taebench.protocol.task import (
    Band,
    Counters,
    Metrics,
    Task,
    columns_for,
    on_both_sets,
    on_certified,
    rates,
    shares,
)

if TYPE_CHECKING:
    from taebench.protocol.uncertainty import Resampled


def _judge(attempt: Attempt, variant: str, committed: list[Answer], dose: float) -> pd.DataFrame:
    items = pd.concat([answer.rows for answer in committed], ignore_index=True)
    edits = np.concatenate([attempt.vault.reveal(answer.name) for answer in committed])
    outcomes = judge_edits(attempt.bench, items, edits, None if attempt.method.kind == "reference" else dose)
    judged = items[["factor", "split", "item_id", "family", "certified", "oracle_success"]].assign(
        **attempt.keys("I2", variant), dose=dose, **outcomes
    )
    # Most decodes are one of these two, whose text the certification's record already holds.
    equal = [judged.decoded_text == items[f"{name}_decode"] for name in ("native", "oracle")]
    return judged.assign(same_as=np.select(equal, ["native", "oracle"], "")).sort_values("item_id")


def ask(attempt: Attempt, task: str) -> list[Judge]:
    """Fit each variant's editor for each factor, commit its edits, and return the judges for each dose."""
    judges: list[Judge] = []
    # A user's sentences may lack some factors.
    asked, lacking = set(attempt.bench.test.items.factor) - attempt.skipped, defaultdict(list)
    for variant, fit in attempt.method.editors.items():
        committed = []
        for factor in (
            factor for factor in dict.fromkeys([*FACTORS, *attempt.bench.factors]) if factor in asked
        ):
            if (editor := attempt.fit(f"editor/{variant}", fit, factor)) is None:
                lacking[factor].append(variant)
                continue
            for split in attempt.splits:
                name = "/".join(filter(None, (task, variant, factor, split)))
                items = attempt.bench.items(attempt.bench.test_role, split)
                # Voice has no items among the unseen constructions.
                if (items := items[items.factor == factor]).empty:
                    continue
                items = attempt.shuffled(items, f"{factor}/{split}")
                texts = items.source_text.tolist()
                ids = attempt.lab.opaque_ids(texts, items.target_text.tolist())
                request = EditRequest(
                    ids, attempt.bench.encodings.under_test(texts), items.target_value.to_numpy(str)
                )
                edits = attempt.commit(name, attempt.call(editor, request), (len(items), attempt.lab.d_z))
                committed.append((split, Answer(items, name)))
                if variant == next(iter(attempt.method.editors)):
                    attempt.own_edits.setdefault(split, []).append((items, edits))
        # Only the primary split has other doses than 1, and a refit or a reference has none.
        doses = (1.0,) if attempt.refit or attempt.method.kind == "reference" else attempt.doses
        for dose in dict.fromkeys((*doses, 1.0)):
            if dosed := [
                own for split, own in committed if dose in (doses if split == PRIMARY_SPLIT else (1,))
            ]:
                judges.append(partial(_judge, attempt, variant, dosed, dose))
    for factor, variants in lacking.items():
        wholly = len(variants) == len(attempt.method.editors)
        attempt.unsupported += [(task, factor)] if wholly else [(task, factor, own) for own in variants]
    return judges


def count(rows: pd.DataFrame) -> Counters:
    """Return what each judged row adds to the counts of its noun family."""
    nulls = [column for column in rows if column.startswith("null_")]
    return (
        on_both_sets(rows, "success", "target_success", "preserved")
        | on_certified(rows, "oracle_success", "abstained", *nulls)
        | {"invalid": rows.invalid, "proposed_ratio": rows.proposed_ratio.fillna(0), "valid": ~rows.invalid}
    )


def metrics(cell: Resampled, factor: str, kind: str) -> Metrics:
    """Return how to compute each score of one cell."""
    metrics = (
        rates(cell, fraction_of_ceiling=("success", "oracle_success"))
        | shares(cell, "certified", "success", "target_success", "preserved", "abstained")
        | shares(cell, "items", "success_full", "target_success_full", "preserved_full", "invalid")
    )
    if kind == "null":
        return metrics

    nulls = [name for name in cell.counts if name.startswith("null_") and name != "null_best_for_item"]
    metrics["best_null"] = lambda: cell.rate(cell.best(nulls), "oracle_success")
    metrics["premium"] = lambda: cell.lead("success", nulls, "oracle_success")
    metrics["premium_strict"] = lambda: cell.lead("success", ["null_best_for_item"], "oracle_success")
    if cell.counts["valid"].any():
        metrics["proposed_energy"] = lambda: cell.mean("proposed_ratio", "valid")
    return metrics


class _Editing(Task):
    def gate(self, cell: Resampled) -> str:
        return "" if cell.counts["oracle_success"].any() else "the oracle never succeeds"


TASK = _Editing(
    name="I2",
    group="Control",
    part="editor",
    ask=ask,
    count=count,
    metrics=metrics,
    bands=[
        Band("I2", "I2 editing: target success", columns_for(FACTORS, "target_success")),
        Band("I2", "I2 editing: the rest is preserved", columns_for(FACTORS, "preserved")),
    ],
    ratio=("success", "oracle_success"),
    has_doses=True,
    calibrated=True,
    position=7,
    # I2 is asked first, because the other tasks show the method counterfactual vectors and true edits.
    turn=1,
)
