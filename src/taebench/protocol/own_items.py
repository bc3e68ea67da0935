"""The editing task on a user's own items."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from taebench.language.certifier import Certifier
from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts
from taebench.methods.api import Method
from taebench.protocol.bench import FOR_NULLS, Bench
from taebench.protocol.certification import certify_items
from taebench.protocol.encodings import Encodings
from taebench.protocol.judging import EditJudge
from taebench.substrates.protocol import Substrate


def with_items(bench: Bench, items: pd.DataFrame) -> Bench:
    """Return the inputs of an evaluation in which a user's `items` are the only test items.

    They are encoded and certified, and take the place of the primary split. Methods are fitted as always.
    """
    encodings = bench.encodings.without_planner(bench.substrate)
    own = items.assign(role=bench.test_role, split=PRIMARY_SPLIT)
    test = Cohorts(certify_items(own, bench.substrate, encodings, bench.judge), bench.test.joined[:0])
    return replace(bench, encodings=encodings, test=test, _memo={})


def judged_bench(substrate: Substrate, items: pd.DataFrame, judge: EditJudge, others: pd.DataFrame) -> Bench:
    """Return the inputs of an evaluation on one factor's `items`, which have data roles, under its `judge`.

    Methods are fitted on those items alone. `others` holds fitting pairs of other factors, for a null.
    """
    items = items.assign(split=np.where(items.role == "fitting", "all", PRIMARY_SPLIT))
    joined = pd.DataFrame(columns=["item_id", "role", "split"], dtype="str")
    cohorts = Cohorts(pd.concat([items, others.assign(split=FOR_NULLS)], ignore_index=True), joined)
    texts = sorted({*cohorts.items.source_text, *cohorts.items.target_text})
    encodings = Encodings(texts, substrate.encode(texts))
    test = certify_items(items[items.role == "pilot"].reset_index(drop=True), substrate, encodings, judge)
    return Bench(substrate, cohorts, encodings, Cohorts(test, joined), Certifier(), own_judge=judge)


def editors_among(methods: Iterable[Method]) -> list[Method]:
    """Return the methods that declare I2, each changed to enter that task alone."""
    return [
        replace(method, access=method.access.model_copy(update={"tasks": ("I2",)}), paired_reader=None)
        for method in methods
        if "I2" in method.access.tasks
    ]
