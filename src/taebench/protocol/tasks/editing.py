"""I2: can the method change one factor and nothing else?"""

from functools import partial

import numpy as np
import pandas as pd

from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.language.propositions import FACTORS
from taebench.methods.access import Task
from taebench.methods.api import EditRequest
from taebench.protocol.attempt import Answer, Attempt, Judge
from taebench.protocol.edits import judge_edits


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


def ask(attempt: Attempt, task: Task) -> list[Judge]:
    judges: list[Judge] = []
    # A user's sentences may lack some factors.
    asked = set(attempt.bench.test.items.factor)
    for variant, fit in attempt.method.editors.items():
        committed = []
        for factor in (factor for factor in FACTORS if factor in asked):
            if (editor := attempt.fit(f"editor/{variant}", fit, factor)) is None:
                attempt.unsupported.append((task, factor))
                continue
            for split in attempt.splits:
                name = "/".join(filter(None, (task, variant, factor, split)))
                items = attempt.bench.items(attempt.bench.test_role, split)
                items = attempt.shuffled(items[items.factor == factor], f"{factor}/{split}")
                texts = items.source_text.tolist()
                ids = attempt.lab.opaque_ids(texts, items.target_text.tolist())
                request = EditRequest(
                    ids, attempt.bench.encodings.under_test(texts), items.target_value.to_numpy(str)
                )
                edits = attempt.commit(name, attempt.call(editor, request), (len(items), attempt.lab.d_z))
                committed.append((split, Answer(items, name)))
                if variant == next(iter(attempt.method.editors)):
                    attempt.own_edits.setdefault(split, []).append((items, edits))
        for dose in (1.0,) if attempt.refit or attempt.method.kind == "reference" else attempt.doses:
            if dosed := [answer for split, answer in committed if dose == 1 or split == PRIMARY_SPLIT]:
                judges.append(partial(_judge, attempt, variant, dosed, dose))
    return judges
