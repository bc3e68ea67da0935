"""A claim's verdict, computed from its rule and the measured intervals."""

from typing import Any, NamedTuple

import duckdb

from taebench.provenance.claims import Claim, Study

# No substrate of ours is the manuscript's own, so nothing here can be `reproduced` or `contradicted`.
RELATION = "analogue"
_KEYS = ("substrate", "task", "factor", "method", "variant", "split", "dose", "metric")
_FOUND = ("record_sha256", "value", "ci_low", "ci_high", "status", "reason")
_SELECT = f"SELECT {', '.join(_FOUND)} FROM results WHERE " + " AND ".join(
    f"{key} IS NOT DISTINCT FROM ${key}" for key in _KEYS
)


class Verdict(NamedTuple):
    verdict: str
    reason: str
    evidence: list[dict[str, Any]]
    # Cells that the rule selects and that no current run has.
    missing: list[dict[str, Any]]


def judge_interval(low: float, high: float, at_least: float | None, at_most: float | None) -> str:
    floor, cap = -float("inf") if at_least is None else at_least, float("inf") if at_most is None else at_most
    if floor <= low and high <= cap:
        return "agrees"
    return "differs" if high < floor or low > cap else "inconclusive"


def cell_name(cell: dict[str, Any]) -> str:
    return " ".join(
        str(cell[key]) for key in ("substrate", "method", "variant", "factor", "metric") if cell[key]
    )


def _reason(row: dict[str, Any]) -> str:
    if row["status"] != "measured":
        return f"{cell_name(row)} is {row['status']}: {row['reason']}"
    bounds = [
        f"{words} {row[key]:g}"
        for key, words in (("at_least", "at least"), ("at_most", "at most"))
        if row[key] is not None
    ]
    measured = f"{row['value']:.3f} [{row['ci_low']:.3f}, {row['ci_high']:.3f}]"
    return f"{cell_name(row)} is {measured}; the rule asks for {' and '.join(bounds)}"


def judge(study: Study, claim: Claim, register: duckdb.DuckDBPyConnection) -> Verdict:
    """One cell that differs decides. To agree, every cell must."""
    evidence, missing = [], []
    for check in claim.rule:
        at_least, at_most = claim.bounds(check)
        for cell in check.cells():
            found = [
                dict(zip(_FOUND, row, strict=True)) for row in register.execute(_SELECT, cell).fetchall()
            ]
            if not found:
                missing.append(cell)
            for row in found:
                measured = row["status"] == "measured"
                outcome = (
                    judge_interval(row["ci_low"], row["ci_high"], at_least, at_most)
                    if measured
                    else "inconclusive"
                )
                evidence.append(
                    cell | row | {"at_least": at_least, "at_most": at_most, "cell_verdict": outcome}
                )

    def first(outcome: str) -> dict[str, Any] | None:
        return next((row for row in evidence if row["cell_verdict"] == outcome), None)

    if against := first("differs"):
        return Verdict("differs", _reason(against), evidence, missing)
    if missing:
        reason = f"no current run has {cell_name(missing[0])}; run `{study.command}`"
        return Verdict("inconclusive" if evidence else "not_run", reason, evidence, missing)
    if undecided := first("inconclusive"):
        return Verdict("inconclusive", _reason(undecided), evidence, missing)
    reason = (
        _reason(evidence[0])
        if len(evidence) == 1
        else f"all {len(evidence)} intervals lie within their bounds"
    )
    return Verdict("agrees", reason, evidence, missing)
