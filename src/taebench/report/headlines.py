"""What a reader sees first: the latest contract's comparisons, its leaderboard, and ridge's exchange."""

import json
from collections import defaultdict
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.protocol.uncertainty import BootstrapSettings, Resampled
from taebench.report.labels import label, rank_in_words
from taebench.report.markdown import pages_beside
from taebench.report.queries import Row, frame_of, rows_of

STRATA = {"same": "Nouns of the same number", "different": "Nouns of different number"}
# leaderboard.md, and the texts that evidence.html shares with it.
TEXTS = pages_beside(__file__, label=label, rank=rank_in_words, strata=STRATA)


def primary_comparisons(register: DuckDBPyConnection) -> list[Row]:
    """Return the latest contract's `primary_comparisons`, with `why_unmeasured` and `is_withdrawn`."""
    return rows_of(register, "primary_comparisons")


def leaderboard_cells(register: DuckDBPyConnection) -> dict[str, dict[tuple[str, str], list[Row]]]:
    """Return the latest contract's methods from the best down, by substrate and then by task and factor."""
    cells: dict[str, dict[tuple[str, str], list[Row]]] = defaultdict(dict)
    for row in rows_of(register, "leaderboard"):
        cells[row["substrate"]].setdefault((row["task"], row["factor"]), []).append(row)
    return cells


def order_by_number(register: DuckDBPyConnection) -> dict[str, dict[str, Row]]:
    """Return ridge's fraction of the ceiling in exchanging unseen nouns, by substrate and each of `STRATA`.

    The intervals are computed as for the whole cell. The best substrate comes first, and one that lacks a
    stratum is left out.
    """
    found: dict[Any, dict[Any, Row]] = defaultdict(dict)
    cells = frame_of(register, "ridge_exchanges").groupby(["substrate", "stratum", "run_key", "bootstrap"])
    for (substrate, stratum, run_key, bootstrap), families in cells:
        if families.oracle_success.any():
            counts = {name: families[name].to_numpy() for name in ("success", "oracle_success")}
            rate = Resampled(counts, BootstrapSettings(**json.loads(str(bootstrap)))).rate(*counts)
            estimate = dict(zip(("value", "ci_low", "ci_high"), rate, strict=True))
            found[substrate][stratum] = estimate | {"n": int(families.n.sum()), "run_key": run_key}
    whole = [name for name, own in found.items() if len(own) == len(STRATA)]
    return {name: found[name] for name in sorted(whole, key=lambda name: -found[name]["same"]["value"])}


def leaderboard_page(register: DuckDBPyConnection) -> str:
    """Return leaderboard.md, or "" if no method has a score under a contract."""
    if not (cells := leaderboard_cells(register)):
        return ""
    gated = {tuple(row.values()) for row in rows_of(register, "gated_cells")}
    return TEXTS.leaderboard(cells, gated, primary_comparisons(register), order_by_number(register))
