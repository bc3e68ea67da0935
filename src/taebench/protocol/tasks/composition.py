"""C2: can the method build the vector of "A and B" from the vectors of A and of B?"""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taebench.methods.api import Constituents
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.outcomes import token_f1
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
    composed = attempt.vault.reveal(committed.name)
    valid = np.all(np.isfinite(composed), axis=1)
    decodes = np.where(valid, bench.decode(np.where(valid[:, None], composed, 0)), "").tolist()
    found, wanted = map(bench.certifier.meanings, (decodes, rows.joined_text.tolist()))
    pairs = list(zip(found, wanted, strict=True))
    judged = rows[["split", "item_id", "family", "certified"]].assign(
        **attempt.keys("C2"),
        factor="joined",
        success=[got == want for got, want in pairs],
        constituents=[Counter(got) == Counter(want) for got, want in pairs],
        arrangement=[len(got) == 2 and (got[0] == want[0] or got[1] == want[1]) for got, want in pairs],
        token_f1_native=list(map(token_f1, decodes, rows.native_decode)),
        token_f1_text=list(map(token_f1, decodes, rows.joined_text)),
        decoded_text=decodes,
    )
    return judged.sort_index()


def ask(attempt: Attempt, task: str) -> list[Judge]:
    """Fit the composer, commit its vectors for each split's joined sentences, and return their judges."""
    assert attempt.method.composer is not None
    composer = attempt.fit("composer", attempt.method.composer)
    encoded = attempt.bench.encodings.under_test
    judges: list[Judge] = []
    for split in attempt.splits:
        name = f"{task}/{split}"
        rows = attempt.shuffled(attempt.bench.joined(attempt.bench.test_role, split), name)
        texts = rows.joined_text.tolist()
        request = Constituents(
            attempt.lab.opaque_ids(texts, texts), encoded(rows.first_text), encoded(rows.second_text)
        )
        attempt.commit(name, attempt.call(composer, request), (len(rows), attempt.lab.d_z))
        judges.append(partial(_judge, attempt, Answer(rows, name)))
    return judges


def count(rows: pd.DataFrame) -> Counters:
    """Return what each judged row adds to the counts of its noun family."""
    return on_both_sets(rows, "success", "token_f1_native", "token_f1_text") | on_certified(
        rows, "constituents", "arrangement"
    )


def metrics(cell: Resampled, factor: str, kind: str) -> Metrics:
    """Return how to compute each score of one cell."""
    return (
        rates(cell, fraction_of_ceiling=("success", "certified"))
        | shares(cell, "certified", "constituents", "arrangement")
        | shares(cell, "items", "success_full")
        | {name: partial(cell.mean, name, "certified") for name in ("token_f1_native", "token_f1_text")}
        | {name: partial(cell.mean, name, "items") for name in ("token_f1_native_full", "token_f1_text_full")}
    )


TASK = Task(
    name="C2",
    group="Compose",
    part="composer",
    ask=ask,
    count=count,
    metrics=metrics,
    bands=[
        Band(
            "C2",
            "C2 composition",
            [
                Column("both clauses, in order", "joined"),
                Column("token-F1 (native)", "joined", "token_f1_native"),
            ],
        )
    ],
    size_key="test_joined",
    calibrated=True,
    position=4,
    turn=6,
)
