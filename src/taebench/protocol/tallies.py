"""Sum judged rows into counts by noun family. The counts are all that scoring needs, and are kept in git."""

from collections.abc import Mapping

import pandas as pd

from taebench.protocol.tasks import TASKS

CELL = ["task", "factor", "variant", "kind", "split", "dose"]


def tally(task: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Sum a task's judged rows into one row for each cell, factor and noun family.

    An item that is asked two questions counts once.
    """
    rows = (own := TASKS[task]).rows_to_count(rows)
    counters = pd.DataFrame({"items": 1.0, "certified": rows.certified, **own.count(rows)}).astype(float)
    counters /= own.questions_per_item
    keys = rows.reindex(columns=[*CELL, "family"])
    sums = pd.concat([keys, counters], axis=1).groupby([*CELL, "family"], dropna=False).sum()
    # float32 is exact for counts, and takes half the space in git for the other sums.
    return sums.astype("float32").reset_index()


def with_nulls(edits: pd.DataFrame, generic: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return a method's I2 rows with a column for each null: its success on that item, averaged over draws.

    `generic` holds the generic nulls' rows, by name. The method's own refits are among `edits`. The column
    `null_best_for_item` holds the best of them all. Rows that are themselves nulls get zeros.
    """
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
