"""I1: can the method say what an edit will do, before the decode is revealed?"""

from copy import deepcopy
from functools import partial

import numpy as np
import pandas as pd

from taebench.language.cohorts import sources
from taebench.methods.access import Task
from taebench.methods.api import EVENTS, Interventions, events
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.energy import apply_edits
from taebench.protocol.interventions import draw_interventions


def _interventions(attempt: Attempt, split: str) -> tuple[pd.DataFrame, Interventions]:
    """The edits that every method gets, then the method's own at dose 1."""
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
    base = bench.effects("fitting").base_rates(drawn.factors)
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


def ask(attempt: Attempt, task: Task) -> list[Judge]:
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
