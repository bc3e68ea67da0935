"""findings.md and claims.md: what the manuscript reports, beside what was measured here."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection

from taebench.provenance.claims.wording import rule_age, verdict_in_words
from taebench.provenance.register.database import fetch
from taebench.report.markdown import cell, escaped, table
from taebench.report.numbers import measured_in_brief, reported

Row = dict[str, Any]
STUDY_ORDER = "study_id = 'RT', study_id LIKE 'Q%', study_id LIKE 'B%', study_id"


def claims_table(register: DuckDBPyConnection) -> str:
    """Return a Markdown table of every claim, with its reported value, verdict and what was measured."""
    rows = [
        (c["claim_id"], c["statement"], reported(c), verdict_in_words(c), c["reason"], rule_age(c))
        for c in fetch(register, "FROM claims")
    ]
    return table(["ID", "Claim", "Reported", "Verdict", "Measured", "The rule is"], rows)


def _measurements_table(rows: pd.DataFrame) -> str:
    # The second tries are in fairness.md.
    shown = ~rows.condition.str.contains("/seed-") & ~rows.metric.str.endswith("second_try")
    rows = rows[shown].rename(columns={"n_items": "n_certified"})
    substrates = list(rows.substrate.unique())
    lines = [
        [metric.replace("_", " "), condition, *(cell(own, 3, substrate=name) for name in substrates)]
        for (metric, condition), own in rows.groupby(["metric", "condition"], sort=False)
    ]
    return table(["what", "condition", *substrates], lines)


def studies(register: DuckDBPyConnection) -> Iterator[Row]:
    """Yield each study's fields for findings.md, with Markdown tables of its claims and measurements."""
    for study in fetch(register, f"FROM stored.studies ORDER BY {STUDY_ORDER}"):
        claims = fetch(register, "FROM claims WHERE study_id = ?", study["study_id"])
        scopes = list(dict.fromkeys(claim["scope"] for claim in claims))
        lines = [
            [
                claim["claim_id"],
                claim["statement"],
                reported(claim),
                measured_in_brief(
                    fetch(register, "FROM claim_evidence WHERE claim_id = ?", claim["claim_id"])
                ),
                verdict_in_words(claim),
                str(scopes.index(claim["scope"]) + 1),
            ]
            for claim in claims
        ]
        sql = "FROM measurements WHERE study_id = ? ORDER BY rung, substrate, profile, metric, condition"
        measurements = register.execute(sql, [study["study_id"]]).df()
        yield {key: escaped(text) for key, text in study.items()} | {
            "tally": ", ".join(
                f"{n} {verdict}" for verdict, n in Counter(map(verdict_in_words, claims)).most_common()
            ),
            "claims": table(["ID", "Claim", "Reported", "Measured", "Verdict", "Scope"], lines)
            if lines
            else "",
            "scopes": list(map(escaped, scopes)),
            "measurements": _measurements_table(measurements) if len(measurements) else "",
        }


def listed_table(register: DuckDBPyConnection) -> str:
    """Return a Markdown table of the claims that are only listed, as external or not admitted."""
    claims = fetch(register, "FROM claims WHERE verdict IN ('external', 'not_admitted')")
    return table(["ID", "What", "Listed as"], [(c["claim_id"], c["statement"], c["verdict"]) for c in claims])
