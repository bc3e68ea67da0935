"""A claim's verdict, computed from its rule and the measured intervals."""

import json
from typing import Any, NamedTuple

import duckdb

from taebench.provenance.claims import Check, Claim, Study
from taebench.provenance.database import fetch

Row = dict[str, Any]
_ON_THE_ORIGINAL = {"agrees": "reproduced", "differs": "contradicted"}


class Verdict(NamedTuple):
    verdict: str
    reason: str
    evidence: list[Row]
    # Cells that the rule selects and that no current run has.
    missing: list[Row]


def judge_interval(low: float, high: float, at_least: float | None, at_most: float | None) -> str:
    floor, cap = -float("inf") if at_least is None else at_least, float("inf") if at_most is None else at_most
    if floor <= low and high <= cap:
        return "agrees"
    return "differs" if high < floor or low > cap else "inconclusive"


def cell_name(cell: Row) -> str:
    keys = ("substrate", "study", "method", "variant", "factor", "condition", "metric")
    return " ".join(str(cell[key]) for key in keys if cell.get(key))


def _reason(row: Row) -> str:
    if row["status"] != "measured":
        return f"{cell_name(row)} is {row['status']}: {row['reason']}"
    wording = {"at_least": "at least", "at_most": "at most", "includes": "an interval that includes"}
    bounds = [f"{words} {row[key]:g}" for key, words in wording.items() if row[key] is not None]
    measured = f"{row['value']:.3f} [{row['ci_low']:.3f}, {row['ci_high']:.3f}]"
    return f"{cell_name(row)} is {measured}; the rule asks for {' and '.join(bounds)}"


def _cell_verdict(row: Row) -> str:
    if row["status"] != "measured":
        return "inconclusive"
    if row["includes"] is not None:
        return "agrees" if row["ci_low"] <= row["includes"] <= row["ci_high"] else "differs"
    return judge_interval(row["ci_low"], row["ci_high"], row["at_least"], row["at_most"])


def _select(
    claim: Claim, rule: list[Check], register: duckdb.DuckDBPyConnection
) -> tuple[list[Row], list[Row]]:
    evidence, missing = [], []
    for check in rule:
        view = "measurements" if check.study else "results"
        bounds = dict(zip(("at_least", "at_most"), claim.bounds(check), strict=True), includes=check.includes)
        for cell in check.cells():
            matching = " AND ".join(
                f"{key.replace('study', 'study_id')} IS NOT DISTINCT FROM ?" for key in cell
            )
            sql = f"SELECT record_sha256, value, ci_low, ci_high, status, reason FROM {view} WHERE {matching}"
            found = [
                cell | row | bounds for row in fetch(register, sql + " ORDER BY profile", *cell.values())
            ]
            evidence += [
                row | {"cell_verdict": _cell_verdict(row), "file": f"{view}.parquet"} for row in found
            ]
            missing += [] if found else [cell]
    return evidence, missing


def _originals(claim: Claim, register: duckdb.DuckDBPyConnection) -> list[tuple[str, str]]:
    """Substrates that are, or write into, the claim's own, with their relation. The closest is first."""
    rows = register.execute(
        """SELECT substrate, any_value(details->'originals') FROM stored.runs
        WHERE is_current AND (details->'originals'->>'substrate') = ?
            AND ((details->>'space') IS NOT NULL) = ?
        GROUP BY substrate ORDER BY count(method) DESC, substrate""",
        [claim.rests_on.get("substrate"), "planner" in claim.rests_on],
    ).fetchall()
    # No run declares a definition, so a claim that rests on one of ours stays an analogue.
    related = [
        (name, "same" if claim.rests_on.items() <= json.loads(originals).items() else "analogue")
        for name, originals in rows
    ]
    return sorted(related, key=lambda pair: pair[1] != "same")


def _decide(study: Study, evidence: list[Row], missing: list[Row]) -> tuple[str, str]:
    """One cell that differs decides. To agree, every cell must."""

    def first(outcome: str) -> Row | None:
        return next((row for row in evidence if row["cell_verdict"] == outcome), None)

    if against := first("differs"):
        return "differs", _reason(against)
    if missing:
        reason = f"no current run has {cell_name(missing[0])}; run `{study.command}`"
        return "inconclusive" if evidence else "not_run", reason
    if undecided := first("inconclusive"):
        return "inconclusive", _reason(undecided)
    return "agrees", _reason(evidence[0]) if len(
        evidence
    ) == 1 else f"all {len(evidence)} intervals meet their bounds"


def judge(study: Study, claim: Claim, register: duckdb.DuckDBPyConnection) -> Verdict:
    """On the manuscript's own substrate where it has been run, and otherwise on those that the rule names."""
    if claim.listed_as:
        return Verdict(claim.listed_as, claim.scope, [], [])
    for name, relation in _originals(claim, register):
        rule = [check.model_copy(update={"substrate": [name]}) for check in claim.rule]
        evidence, missing = _select(claim, rule, register)
        if not missing:
            return _verdict(study, relation, evidence, missing)
    return _verdict(study, "analogue", *_select(claim, claim.rule, register))


def _verdict(study: Study, relation: str, evidence: list[Row], missing: list[Row]) -> Verdict:
    verdict, reason = _decide(study, evidence, missing)
    if relation == "same":
        verdict = _ON_THE_ORIGINAL.get(verdict, verdict)
    return Verdict(verdict, reason, [row | {"relation": relation} for row in evidence], missing)
