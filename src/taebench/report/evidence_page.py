"""evidence.html: the findings, the leaderboard and every claim with its runs, in one offline file."""

from collections import Counter, defaultdict
from itertools import groupby
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.base.templates import template_beside
from taebench.provenance.claims.wording import (
    circumstances,
    other_verdicts,
    pilot_beside,
    rule_age,
    verdict_in_words,
)
from taebench.provenance.register.database import fetch
from taebench.provenance.register.lineage import with_upstream
from taebench.provenance.register.verdicts import cell_name
from taebench.report.findings import STUDY_ORDER
from taebench.report.headlines import WHY_WITHDRAWN, leaderboard_cells, primary_comparisons
from taebench.report.labels import Entrant, rank_in_words
from taebench.report.numbers import estimate, measured_in_brief, reported
from taebench.report.order_by_number import STRATA, described, order_by_number

Row = dict[str, Any]
# Item rows are on record only for the primary split at dose 1, so no other cell of I2 has decodes.
_DECODES = """
    WITH own AS (
        SELECT claim_id, record_sha256, c.factor, c.variant, c.condition, c.metric, source_text, decoded_text,
            success, place
        FROM claim_evidence c JOIN sample_decodes d USING (record_sha256)
        WHERE (task, split, dose) = ('I2', 'vocabulary', 1)
            AND (d.variant, d.condition) = (c.variant, c.factor) AND metric NOT IN ('coverage', 'best_null')
        UNION ALL
        SELECT claim_id, record_sha256, factor, variant, condition, metric, source_text, decoded_text,
            success, row_number() OVER (PARTITION BY claim_id, record_sha256, condition, metric, success
                ORDER BY source_text, decoded_text)
        FROM claim_evidence JOIN files.examples USING (record_sha256, condition, metric)
    )
    FROM own WHERE place <= 2 ORDER BY success DESC, place"""
_CELL = ("claim_id", "record_sha256", "factor", "variant", "condition", "metric")
# A method's many item files are not listed, because its record has their hashes.
_FILES = """
    FROM artifacts WHERE role = 'output' AND regexp_matches(
        path, '/(record.json|(results|edits|measurements).parquet)$|^work/[^/]+/(train|cohorts)/')
    ORDER BY path"""


def _asks(cell: Row) -> str:
    wording = {"at_least": "≥", "at_most": "≤", "includes": "includes"}
    return ", ".join(f"{sign} {cell[key]:g}" for key, sign in wording.items() if cell[key] is not None)


def _cells(register: DuckDBPyConnection) -> dict[str, list[Row]]:
    """Return each claim's cells, each with its own decodes."""
    decodes, cells = defaultdict(list), defaultdict(list)
    for row in fetch(register, _DECODES):
        decodes[tuple(row[key] for key in _CELL)].append(row)
    order = "phase, substrate, factor, method, variant, condition, split, dose, metric, profile"
    for row in fetch(register, f"FROM claim_evidence ORDER BY {order}"):
        is_primary = row["task"] is None or (row["split"], row["dose"]) == ("vocabulary", 1)
        own = decodes[tuple(row[key] for key in _CELL)] if is_primary else []
        cells[row["claim_id"]].append(row | {"asks": _asks(row), "decodes": own})
    return cells


def _in_brief(cells: list[Row]) -> str:
    """Return what the cells' circumstances have in common, with the range of their numbers of items."""
    if not (own := [cell for cell in cells if cell["relation"] != "archived"]):
        return ""
    sizes = sorted({cell["n"] for cell in own if cell["n"]})
    said = dict.fromkeys(part for cell in own for part in circumstances(cell | {"n": None}).split(", "))
    counted = f"n = {sizes[0]:,}" + f" to {sizes[-1]:,}" * (len(sizes) > 1) if sizes else ""
    return ", ".join(filter(None, (*said, counted)))


def evidence_page(register: DuckDBPyConnection) -> str:
    """Return the HTML of evidence.html. Its links to files hold if it lies in the project's reports/."""
    files, cells = defaultdict(list), _cells(register)
    for row in fetch(register, _FILES):
        files[row["record_sha256"]].append(row)
    runs: dict[str, Row] = {}
    lineages: dict[frozenset[str], list[Row]] = {}
    claims = fetch(register, f"FROM stored.claims ORDER BY rule = '[]', {STUDY_ORDER}, rowid")
    for claim in claims:
        own = cells[claim["claim_id"]]
        if (records := frozenset(cell["record_sha256"] for cell in own)) not in lineages:
            lineages[records] = with_upstream(register, sorted(records))
        runs |= {run["record_sha256"]: run for run in lineages[records]}
        claim |= {"cells": own, "reported": reported(claim), "measured": measured_in_brief(own)}
        claim |= {"in_words": verdict_in_words(claim), "rule_age": rule_age(claim), "brief": _in_brief(own)}
        claim |= {"runs": [run for run in lineages[records] if run["record_sha256"] in records]}
        claim |= {"upstream": [run for run in lineages[records] if run["record_sha256"] not in records]}

    names = {
        "estimate": estimate,
        "circumstances": circumstances,
        "cell_name": cell_name,
        "described": described,
        "other_verdicts": other_verdicts,
        "rank": rank_in_words,
        "pilot_beside": pilot_beside,
    }
    names |= {"label": lambda row: Entrant("method", row["method"], row["variant"]).label}
    judged = [claim for claim in claims if claim["rule"] != "[]"]
    return template_beside(__file__, autoescape=True, lstrip_blocks=True, names=names).render(
        by_study=[(study, list(own)) for study, own in groupby(claims, lambda claim: claim["study_id"])],
        studies={study["study_id"]: study for study in fetch(register, "FROM stored.studies")},
        verdicts=Counter(claim["verdict"] for claim in claims).most_common(),
        tally=Counter(claim["verdict"] for claim in judged).most_common(),
        comparisons=primary_comparisons(register),
        why_withdrawn=WHY_WITHDRAWN,
        by_number=order_by_number(register),
        strata=STRATA,
        leaderboard=leaderboard_cells(register),
        runs=sorted(runs.values(), key=lambda run: (run["profile"], run["name"])),
        files=files,
    )
