"""What a reader sees first: the latest contract's leaderboard, and the claims beside what was measured."""

from collections import defaultdict

import pandas as pd

from taebench.provenance.claims.wording import rule_age, verdict_in_words
from taebench.provenance.register.database import Connection, Row, frame_of, rows_of
from taebench.report.labels import (
    ACCESS_CLASSES,
    cell,
    cell_title,
    costs,
    label,
    measured_in_brief,
    rank_in_words,
    reported,
)
from taebench.report.tables import pages_beside, table

# The three Markdown pages, and the texts that evidence.html shares with them.
_WORDS = {"label": label, "rank": rank_in_words, "costs": costs, "cell_title": cell_title}
TEXTS = pages_beside(__file__, classes=ACCESS_CLASSES, **_WORDS)


def leaderboard_cells(register: Connection) -> dict[str, dict[tuple[str, str], list[Row]]]:
    """Return the latest contract's entrants by substrate, task and factor, the narrowest class first."""
    cells: dict[str, dict[tuple[str, str], list[Row]]] = defaultdict(dict)
    for row in rows_of(register, "leaderboard"):
        cells[row["substrate"]].setdefault((row["task"], row["factor"]), []).append(row)
    return cells


def failed_gates(register: Connection) -> dict[tuple[str, str, str], Row]:
    """Return why each of the latest contract's cells failed its gate, by substrate, task and factor."""
    return {(row["substrate"], row["task"], row["factor"]): row for row in rows_of(register, "gated_cells")}


def leaderboard_page(register: Connection) -> str:
    """Return leaderboard.md, or "" if no method has a score under a contract."""
    if not (cells := leaderboard_cells(register)):
        return ""
    sonars = rows_of(register, "originals", "SONAR", False, None)
    shown = (rows_of(register, name) for name in ("primary_comparisons", "attacks", "superseded"))
    return TEXTS.leaderboard(cells, failed_gates(register), sonars, *shown)


def beside_the_published(register: Connection) -> str:
    """Return the README's table with the default profile's scores beside it, or "" if it repeats none."""
    own = {tuple(row.values())[:4]: row for row in rows_of(register, "repeated")}
    return TEXTS.beside_the_published(leaderboard_cells(register), own).strip() if own else ""


def claims_in_words(register: Connection) -> list[Row]:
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
    substrates, lines = list(measurements.substrate.unique()), []
    for (metric, condition), own in measurements.groupby(["metric", "condition"], sort=False):
        cells = (cell(own, 3, substrate=name) for name in substrates)
        lines.append([str(metric).replace("_", " "), str(condition), *cells])
    return table(["what", "condition", *substrates], lines)


def findings_pages(register: Connection) -> dict[str, str]:
    """Return claims.md and findings.md by name."""
    claims = sorted(claims_in_words(register), key=lambda claim: claim["place"])
    measurements = frame_of(register, "study_measurements").groupby("study_id")
    measured = {study: _by_substrate(own) for study, own in measurements}
    findings = TEXTS.findings(rows_of(register, "studies"), claims, measured)
    return {"claims.md": TEXTS.claims(claims), "findings.md": findings}
