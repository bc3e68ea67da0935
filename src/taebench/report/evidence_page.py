"""evidence.html: every claim with its runs, hashes and decodes, in one file that needs no network."""

from collections import Counter, defaultdict
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.base.templates import template_beside
from taebench.provenance.claims.wording import rule_age, verdict_in_words
from taebench.provenance.register.database import fetch
from taebench.provenance.register.lineage import with_upstream
from taebench.provenance.register.verdicts import cell_name
from taebench.report.findings import STUDY_ORDER
from taebench.report.numbers import estimate, measured_in_brief, reported

Row = dict[str, Any]
_DECODES_OF_A_KIND = 3


def _asks(cell: Row) -> str:
    wording = {"at_least": "≥", "at_most": "≤", "includes": "includes"}
    return ", ".join(f"{sign} {cell[key]:g}" for key, sign in wording.items() if cell[key] is not None)


def _decodes(cells: list[Row], samples: dict[str, list[Row]]) -> list[Row]:
    """Return a few decodes that succeeded and a few that failed, to show beside a claim.

    They are the cells' own decodes where they have some, and otherwise others of the same runs.
    """
    of_runs = [
        row for sha256 in dict.fromkeys(cell["record_sha256"] for cell in cells) for row in samples[sha256]
    ]
    own = {(cell["variant"] or "", cell["condition"] or cell["factor"]) for cell in cells}
    rows = [row for row in of_runs if (row["variant"], row["condition"]) in own] or of_runs
    rows.sort(key=lambda row: row["place"])
    return [
        row
        for kind in (True, False)
        for row in [r for r in rows if r["success"] == kind][:_DECODES_OF_A_KIND]
    ]


def evidence_page(register: DuckDBPyConnection) -> str:
    """Return the HTML of evidence.html, with every claim in the register and the runs behind it."""
    samples, files, cells = defaultdict(list), defaultdict(list), defaultdict(list)
    for row in fetch(register, "FROM sample_decodes ORDER BY ALL"):
        samples[row["record_sha256"]].append(row)
    for row in fetch(register, "FROM artifacts WHERE role = 'output' ORDER BY path"):
        # A method's many item files are not listed, because its record has their hashes.
        if row["path"].endswith("/record.json") or "/train/" in row["path"] or "/cohorts/" in row["path"]:
            files[row["record_sha256"]].append(row)
    for row in fetch(
        register, "FROM claim_evidence ORDER BY substrate, factor, method, variant, condition, relation"
    ):
        cells[row["claim_id"]].append(
            row | {"name": cell_name(row), "shown": estimate(row), "asks": _asks(row)}
        )

    runs: dict[str, Row] = {}
    lineages: dict[frozenset[str], list[Row]] = {}
    claims = fetch(register, f"FROM stored.claims ORDER BY rule = '[]', {STUDY_ORDER}, rowid")
    for claim in claims:
        own = cells[claim["claim_id"]]
        if (records := frozenset(cell["record_sha256"] for cell in own)) not in lineages:
            lineages[records] = with_upstream(register, sorted(records))
        runs |= {run["record_sha256"]: run for run in lineages[records]}
        claim |= {"cells": own, "reported": reported(claim), "measured": measured_in_brief(own)}
        claim |= {"in_words": verdict_in_words(claim), "rule_age": rule_age(claim)}
        claim |= {"lineage": lineages[records], "decodes": _decodes(own, samples)}

    return template_beside(__file__, autoescape=True, lstrip_blocks=True).render(
        claims=claims,
        studies={study["study_id"]: study for study in fetch(register, "FROM stored.studies")},
        verdicts=Counter(claim["verdict"] for claim in claims).most_common(),
        runs=sorted(runs.values(), key=lambda run: (run["profile"], run["name"])),
        files=files,
    )
