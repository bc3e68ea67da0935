"""C3: can the method get the vector of B from those of "A and B" and of A? This task is our extension."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taebench.methods.api import Wholes
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.task import (
    Band,
    Column,
    Counters,
    Metrics,
    Task,
    on_both_sets,
    on_certified,
    rates,
    shares,
)

if TYPE_CHECKING:
    from taebench.protocol.uncertainty import Resampled


def _judge(attempt: Attempt, committed: Answer) -> pd.DataFrame:
    bench, rows = attempt.bench, committed.rows
    retrieved = attempt.vault.reveal(committed.name)
    valid = np.all(np.isfinite(retrieved), axis=1)
    decodes = np.where(valid, bench.decode(np.where(valid[:, None], retrieved, 0)), "").tolist()
    natives = bench.decode(bench.encodings.under_test(rows.second_text))
    found, native, first, second = map(
        bench.certifier.meanings, (decodes, natives, rows.first_text.tolist(), rows.second_text.tolist())
    )
    judged = rows[["split", "item_id", "family"]].assign(
        **attempt.keys("C3"),
        factor="second_clause",
        # The joined vector must hold the clause, and the clause's own vector must give it back.
        certified=rows.certified & np.array([got == want for got, want in zip(native, second, strict=True)]),
        success=[got == want for got, want in zip(found, second, strict=True)],
        first_clause=[got == want for got, want in zip(found, first, strict=True)],
        decoded_text=decodes,
    )
    return judged.sort_index()


def ask(attempt: Attempt, task: str) -> list[Judge]:
    """Fit the retriever, commit its vectors for each split's joined sentences, and return their judges."""
    assert attempt.method.retriever is not None
    asked = {split: rows for split in attempt.splits if len(rows := attempt.bench.retrieved(split))}
    if not asked:
        return []
    retriever, encodings = attempt.fit("retriever", attempt.method.retriever), attempt.bench.encodings
    judges: list[Judge] = []
    for split, rows in asked.items():
        rows = attempt.shuffled(rows, name := f"{task}/{split}")
        ids = attempt.lab.opaque_ids(texts := rows.second_text.tolist(), texts)
        request = Wholes(ids, encodings.of(rows.joined_text), encodings.under_test(rows.first_text))
        attempt.commit(name, attempt.call(retriever, request), (len(rows), attempt.lab.d_z))
        judges.append(partial(_judge, attempt, Answer(rows, name)))
    return judges


def count(rows: pd.DataFrame) -> Counters:
    """Return what each judged row adds to the counts of its noun family."""
    return on_both_sets(rows, "success") | on_certified(rows, "first_clause")


def metrics(cell: Resampled, factor: str, kind: str) -> Metrics:
    """Return how to compute each score of one cell."""
    return (
        rates(cell, fraction_of_ceiling=("success", "certified"))
        | shares(cell, "certified", "first_clause")
        | shares(cell, "items", "success_full")
    )


TASK = Task(
    name="C3",
    group="Retrieve",
    part="retriever",
    ask=ask,
    count=count,
    metrics=metrics,
    bands=[Band("C3", "C3 retrieval (an extension)", [Column("the second clause", "second_clause")])],
    size_key="test_retrieved",
    calibrated=True,
    position=5,
    turn=7,
)
