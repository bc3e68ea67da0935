"""Ridge's exchange of two nouns under a contract, split by whether the nouns have the same number.

The factor `order` leaves number with the slot. Where the numbers differ, an edit must also inflect them.
"""

import json
from collections.abc import Iterable
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.language.grammar import parse_clauses
from taebench.protocol.uncertainty import BootstrapSettings, Resampled

Row = dict[str, Any]
STRATA = {"same": "Nouns of the same number", "different": "Nouns of different number"}
_METHOD = (
    "These are ridge regression's fractions of the ceiling on unseen nouns, with each edit scaled to the "
    "length of the true one. Where the two nouns differ in number, the edit must also inflect them anew. "
    "We split the items this way after seeing the results, and each 95% interval is for one cell. A low "
    "score is an open problem, and no finding about z."
)
_LIMITS = {
    "distilgpt2": "The z of distilgpt2 is a mean that includes the first position, whose state is far longer "
    "than the others. So most of its variance follows the number of tokens, and the scaling lowers its score."
}
_ITEMS = """
    SELECT e.substrate, run_key, family, source_text, success, oracle_success,
        parameters->>'bootstrap' AS bootstrap
    FROM edit_items e JOIN runs USING (run_key)
    WHERE is_current AND contract = (SELECT max(contract) FROM leaderboard) AND certified
        AND (e.factor, e.method, e.variant) = ('order', 'ridge', '')"""


def _stratum(text: str) -> str:
    ((proposition, wording),) = parse_clauses(text, "wide")
    return "same" if proposition.number == wording.patient_number else "different"


def described(substrates: Iterable[str]) -> str:
    """Return the text that goes with `order_by_number` on a page, with the limits of these substrates."""
    return " ".join([_METHOD, *(_LIMITS[name] for name in substrates if name in _LIMITS)])


def order_by_number(register: DuckDBPyConnection) -> dict[str, dict[str, Row]]:
    """Return each substrate's fraction of the ceiling on unseen nouns in each of `STRATA`, the best first.

    The intervals are computed as for the whole cell. A substrate that lacks a stratum is left out.
    """
    items, found = register.execute(_ITEMS).df(), dict[str, dict[str, Row]]()
    items["stratum"] = items.source_text.map(_stratum)
    for (substrate, stratum, run_key, bootstrap), own in items.groupby(
        ["substrate", "stratum", "run_key", "bootstrap"]
    ):
        if own.oracle_success.any():
            counts = own.groupby("family")[["success", "oracle_success"]].sum().astype(float)
            settings = BootstrapSettings(**json.loads(bootstrap))
            cell = Resampled({name: counts[name].to_numpy() for name in counts}, settings)
            estimate = dict(zip(("value", "ci_low", "ci_high"), cell.rate(*counts), strict=True))
            found.setdefault(substrate, {})[stratum] = estimate | {"n": len(own), "run_key": run_key}
    whole = [name for name, own in found.items() if len(own) == len(STRATA)]
    return {name: found[name] for name in sorted(whole, key=lambda name: -found[name]["same"]["value"])}
