"""The editing task on a user's own items."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from taebench.language.cohorts import PRIMARY_SPLIT, Cohorts
from taebench.methods.api import Method
from taebench.protocol.bench import Bench
from taebench.protocol.certification import certify_items


def with_items(bench: Bench, items: pd.DataFrame) -> Bench:
    """Return the inputs of an evaluation in which a user's `items` are the only test items.

    They are encoded and certified, and take the place of the primary split. Methods are fitted as always.
    """
    encodings = bench.encodings.extended([*items.source_text, *items.target_text], bench.substrate)
    own = items.assign(role=bench.test_role, split=PRIMARY_SPLIT)
    test = Cohorts(certify_items(own, bench.substrate, encodings, bench.certifier), bench.test.joined[:0])
    return Bench(bench.substrate, bench.cohorts, encodings, test, bench.certifier)


def editors_among(methods: Iterable[Method]) -> list[Method]:
    """Return the methods that declare I2, each changed to enter that task alone."""
    return [
        replace(method, access=method.access.model_copy(update={"tasks": ("I2",)}), paired_reader=None)
        for method in methods
        if "I2" in method.access.tasks
    ]
