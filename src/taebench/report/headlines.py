"""The rows that a reader sees first: the latest contract's primary comparisons and its leaderboard."""

from collections import defaultdict
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.provenance.register.database import fetch

Row = dict[str, Any]
# A frozen contract cannot be amended, so the pages say which of its comparisons miss their question.
_WITHDRAWN = {(2, "1-read-or-edit-familiar"), (2, "2-read-or-edit-unseen")}
WHY_WITHDRAWN = (
    "The withdrawn differences come mostly from a rule of ours, so they are no finding about z. The factor "
    "order leaves number with the slot: “The pilots ignore the pirate” must become “The pirates ignore the "
    "pilot”. So nearly half of the edits must also inflect both nouns anew. With ridge fitted again on pairs "
    "in which each noun keeps its number, the differences on unseen nouns nearly vanish (see docs/final.md)."
)
_LATEST = """
    SELECT l.*, n_certified, x.dose FROM leaderboard l
    JOIN contract_results x USING (record_sha256, task, factor, variant, split, metric)
    WHERE l.contract = (SELECT max(contract) FROM leaderboard) AND coalesce(x.dose, 1) = 1
    ORDER BY l.substrate, task, factor, l.value DESC, l.method, variant"""
_COMPARISONS = """
    SELECT *, CASE WHEN first_sha256 IS NULL OR second_sha256 IS NULL THEN 'not run'
        WHEN value IS NULL THEN 'a gate failed' END AS why_unmeasured
    FROM primary_comparisons WHERE contract = (SELECT max(contract) FROM entered.runs)"""


def primary_comparisons(register: DuckDBPyConnection) -> list[Row]:
    """Return the latest contract's `primary_comparisons`, with `why_unmeasured` and `is_withdrawn`."""
    return [
        row | {"is_withdrawn": (row["contract"], row["comparison"]) in _WITHDRAWN}
        for row in fetch(register, _COMPARISONS)
    ]


def leaderboard_cells(register: DuckDBPyConnection) -> dict[str, list[list[Row]]]:
    """Return the latest contract's cells by substrate, each with its methods from the best down.

    The substrate on which order is edited best comes first.
    """
    cells: dict[str, dict[tuple, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in fetch(register, _LATEST):
        cells[row["substrate"]][row["task"], row["factor"]].append(row)
    order = sorted(
        cells,
        key=lambda name: -max((own["value"] for own in cells[name].get(("I2", "order"), ())), default=0),
    )
    return {name: list(cells[name].values()) for name in order}
