"""The rows that a reader sees first: reading against editing word order, and the latest leaderboard."""

from collections import defaultdict
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.provenance.register.database import fetch

Row = dict[str, Any]
# The best of several methods gets the interval that holds for all of them at once.
_BEST = """
    SELECT k.* REPLACE (simultaneous_low AS ci_low, simultaneous_high AS ci_high), phase, contract,
        n_certified
    FROM rankings k
    JOIN all_results x USING (record_sha256, task, factor, variant, split, metric)
    WHERE rung <> 'L1' AND k.dose IS NOT DISTINCT FROM x.dose AND coalesce(k.dose, 1) = 1
        AND (task, factor) IN (('R2', 'role'), ('I2', 'order')) AND split IN ('combination', 'vocabulary')
    QUALIFY 1 = row_number() OVER (
        PARTITION BY k.profile, k.substrate, task, split ORDER BY k.value DESC, k.method, variant)
    ORDER BY k.substrate, k.profile"""
_LATEST = """
    SELECT l.*, n_certified, x.dose FROM leaderboard l
    JOIN contract_results x USING (record_sha256, task, factor, variant, split, metric)
    WHERE l.contract = (SELECT max(contract) FROM leaderboard) AND coalesce(x.dose, 1) = 1
    ORDER BY l.substrate, task, factor, l.value DESC, l.method, variant"""
_COMPARISONS = """
    SELECT *, CASE WHEN first_sha256 IS NULL OR second_sha256 IS NULL THEN 'not run'
        WHEN value IS NULL THEN 'a gate failed' END AS why_unmeasured
    FROM primary_comparisons WHERE contract = (SELECT max(contract) FROM entered.runs)"""


def order_findings(register: DuckDBPyConnection) -> list[Row]:
    """Return each substrate's best reader and editor of order, on familiar and on unseen nouns.

    The substrate that edits unseen nouns best comes first.
    """
    found: dict[tuple, Row] = defaultdict(dict)
    for row in fetch(register, _BEST):
        found[row["substrate"], row["profile"]][f"{row['task']} {row['split']}"] = row | {
            "status": "measured"
        }
    whole = [cells for cells in found.values() if len(cells) == 4]
    return sorted(whole, key=lambda cells: -cells["I2 vocabulary"]["value"])


def primary_comparisons(register: DuckDBPyConnection) -> list[Row]:
    """Return the latest contract's rows of the view `primary_comparisons`, each with `why_unmeasured`."""
    return fetch(register, _COMPARISONS)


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
