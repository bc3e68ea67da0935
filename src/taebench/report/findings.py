"""findings.md and claims.md: what the manuscript reports, beside what was measured here."""

from collections import Counter, defaultdict

import pandas as pd
from duckdb import DuckDBPyConnection

from taebench.provenance.claims.wording import rule_age, verdict_in_words
from taebench.report.markdown import cell, pages_beside, table
from taebench.report.numbers import measured_in_brief, reported
from taebench.report.queries import Row, frame_of, rows_of


def claims_in_words(register: DuckDBPyConnection) -> list[Row]:
    """Return every claim, study by study, with its `cells` and the texts that the pages show of it."""
    cells = defaultdict(list)
    for row in rows_of(register, "claim_cells"):
        cells[row["claim_id"]].append(row)
    claims = rows_of(register, "claims")
    for claim in claims:
        claim["cells"] = cells[claim["claim_id"]]
        claim |= {"reported": reported(claim), "measured": measured_in_brief(claim["cells"])}
        claim |= {"in_words": verdict_in_words(claim), "rule_age": rule_age(claim)}
    return claims


def _by_substrate(measurements: pd.DataFrame) -> str:
    substrates = list(measurements.substrate.unique())
    lines = [
        [
            str(metric).replace("_", " "),
            str(condition),
            *(cell(own, 3, substrate=name) for name in substrates),
        ]
        for (metric, condition), own in measurements.groupby(["metric", "condition"], sort=False)
    ]
    return table(["what", "condition", *substrates], lines)


def findings_pages(register: DuckDBPyConnection) -> dict[str, str]:
    """Return the two pages by name."""
    pages = pages_beside(__file__, Counter=Counter)
    claims = sorted(claims_in_words(register), key=lambda claim: claim["place"])
    measurements = frame_of(register, "study_measurements").groupby("study_id")
    measured = {study: _by_substrate(own) for study, own in measurements}
    return {
        "claims.md": pages.claims(claims),
        "findings.md": pages.findings(rows_of(register, "studies"), claims, measured),
    }
