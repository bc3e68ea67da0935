"""C1: does a code of the declared size hold enough to rebuild the vector?"""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from taebench.language.cohorts import source_parses
from taebench.methods.access import MethodError
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.outcomes import says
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
from taebench.substrates.protocol import Vectors

if TYPE_CHECKING:
    from taebench.protocol.uncertainty import Resampled


def _judge(attempt: Attempt, mean: Vectors, committed: Answer) -> pd.DataFrame:
    bench, items = attempt.bench, committed.rows
    rebuilt = attempt.vault.reveal(committed.name)
    valid = np.all(np.isfinite(rebuilt), axis=1)
    rebuilt = np.where(valid[:, None], rebuilt, mean)
    decodes = bench.decode(rebuilt)
    kept = [says(*pair) for pair in zip(bench.certifier.parse(decodes), source_parses(items), strict=True)]
    true, found = (
        (vectors - mean).astype(float) for vectors in (bench.encodings.under_test(items.source_text), rebuilt)
    )
    lengths = np.linalg.norm(true, axis=1) * np.linalg.norm(found, axis=1)
    judged = items[["split", "item_id", "family", "certified"]].assign(
        **attempt.keys("C1"),
        factor="proposition",
        success=valid & kept,
        cosine=(true * found).sum(1) / np.where(lengths > 0, lengths, 1),
        squared_error=((true - found) ** 2).sum(1),
        squared_spread=(true**2).sum(1),
        decoded_text=decodes,
    )
    return judged.sort_index()


def ask(attempt: Attempt, task: str) -> list[Judge]:
    """Fit the codec, commit its codes and rebuilt vectors for each split, and return their judges."""
    assert attempt.method.codec is not None
    bench = attempt.bench
    mean = bench.encodings.of(bench.items("fitting", "all").source_text).mean(0)
    compressor = attempt.fit("codec", attempt.method.codec)
    # The expander is a copy made before the codec sees a test vector, and it gets the codes in another order.
    # So the code is all that it has.
    expander = attempt.call(deepcopy, compressor)
    if not all(hasattr(compressor, name) for name in ("compress", "expand")):
        raise MethodError(f"Method {attempt.method.name} gave a codec without `compress` and `expand`.")
    judges: list[Judge] = []
    for split in attempt.splits:
        name = f"{task}/{split}"
        items = attempt.shuffled(bench.factor_items(attempt.bench.test_role, split), f"{name}/code")
        output = attempt.call(compressor.compress, bench.encodings.under_test(items.source_text))
        if attempt.call(np.ndim, output) != 2:
            raise MethodError(f"Method {attempt.method.name} gave a C1 code that is not (items, size).")
        attempt.lab.meter.reach("representation_size", np.shape(output)[1])
        codes = attempt.commit(f"{name}/code", output, (len(items), np.shape(output)[1]))
        reordered = attempt.shuffled(items, name)
        rebuilt = attempt.call(expander.expand, codes[items.index.get_indexer(reordered.index)])
        attempt.commit(name, rebuilt, (len(items), attempt.lab.d_z))
        judges.append(partial(_judge, attempt, mean, Answer(reordered, name)))
    return judges


def count(rows: pd.DataFrame) -> Counters:
    """Return what each judged row adds to the counts of its noun family."""
    return on_both_sets(rows, "success") | on_certified(rows, "cosine", "squared_error", "squared_spread")


def metrics(cell: Resampled, factor: str, kind: str) -> Metrics:
    """Return how to compute each score of one cell."""
    return (
        rates(cell, fraction_of_ceiling=("success", "certified"))
        | shares(cell, "items", "success_full")
        | {
            "centred_cosine": lambda: cell.mean("cosine", "certified"),
            "variance_explained": lambda: cell.estimate(1 - cell.ratio("squared_error", "squared_spread")),
        }
    )


TASK = Task(
    name="C1",
    group="Reconstruct",
    part="codec",
    ask=ask,
    count=count,
    metrics=metrics,
    bands=[
        Band(
            "C1",
            "C1 reconstruction",
            [
                Column("proposition kept", "proposition"),
                Column("centred cosine", "proposition", "centred_cosine"),
            ],
        )
    ],
    calibrated=True,
    position=3,
    turn=5,
)
