"""Compute a claim's verdict from its rule and the measured intervals."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import duckdb

from taebench.provenance.claims.claim import BEST_PRETRAINED, Check, Claim, Study
from taebench.provenance.claims.wording import pilot_beside
from taebench.provenance.register.database import fetch
from taebench.provenance.register.informative import why_uninformative
from taebench.provenance.register.lineage import with_upstream

Row = dict[str, Any]
_ON_THE_ORIGINAL = {"agrees": "reproduced", "differs": "contradicted"}
# Contract 1 ran its methods without a fair trial, so a claim reaches its runs only by asking for them.
_FAIR_CONTRACT = "contract > 1"


class Verdict(NamedTuple):
    """The result of judging a claim, with its reason and the cells that it rests on."""

    verdict: str
    reason: str
    evidence: list[Row]
    # Cells that the rule selects and that no current run has.
    missing: list[Row]


def judge_interval(low: float, high: float, at_least: float | None, at_most: float | None) -> str:
    """Return "agrees" if an interval is within the bounds, "differs" if outside, or else "inconclusive"."""
    floor, cap = -float("inf") if at_least is None else at_least, float("inf") if at_most is None else at_most
    if floor <= low and high <= cap:
        return "agrees"
    return "differs" if high < floor or low > cap else "inconclusive"


def cell_name(cell: Row) -> str:
    """Return a cell's name for a message, such as "minilm ridge tense premium"."""
    keys = ("substrate", "study", "method", "variant", "factor", "condition", "metric")
    return " ".join(str(cell[key]) for key in keys if cell.get(key))


def _reason(row: Row) -> str:
    if row["status"] != "measured":
        return f"{cell_name(row)} is {row['status']}: {row['reason']}"
    wording = {"at_least": "at least", "at_most": "at most", "includes": "an interval that includes"}
    bounds = [f"{words} {row[key]:g}" for key, words in wording.items() if row[key] is not None]
    measured = f"{row['value']:.3f} [{row['ci_low']:.3f}, {row['ci_high']:.3f}]"
    return f"{cell_name(row)} is {measured}{pilot_beside(row)}; the rule asks for {' and '.join(bounds)}"


def _cell_verdict(row: Row) -> str:
    if row["status"] != "measured":
        return "inconclusive"
    if row["includes"] is not None:
        return "agrees" if row["ci_low"] <= row["includes"] <= row["ci_high"] else "differs"
    return judge_interval(row["ci_low"], row["ci_high"], row["at_least"], row["at_most"])


def _rows(cell: Row, register: duckdb.DuckDBPyConnection, only: str = "true") -> list[Row]:
    # The view `results` would also work out each method's control, which is slow and not needed here.
    file, source, own = (
        ("measurements.parquet", "measurements", "n_items AS n")
        if "study" in cell
        else ("results.parquet", "(FROM all_results WHERE is_current)", "n_certified AS n, kind, phase")
    )
    matching = " AND ".join(f"{key.replace('study', 'study_id')} IS NOT DISTINCT FROM ?" for key in cell)
    sql = f"""SELECT record_sha256, value, ci_low, ci_high, status, reason, profile, {own}
        FROM {source} WHERE {matching} AND {only} ORDER BY profile"""
    return [cell | row | {"file": file} for row in fetch(register, sql, *cell.values())]


def _latest(check: Check, cell: Row, register: duckdb.DuckDBPyConnection) -> list[Row]:
    """Return a cell's rows. If the check names no phase, a final run takes the place of the pilot's."""
    if check.study or "phase" in check.model_fields_set:
        return _rows(cell, register)
    in_any_phase = {key: value for key, value in cell.items() if key != "phase"}
    rows = _rows(in_any_phase, register, f"(phase = 'pilot' OR phase = 'final' AND {_FAIR_CONTRACT})")
    pilots, finals = ([row for row in rows if row["phase"] == phase] for phase in ("pilot", "final"))
    beside = {f"pilot_{key}": row[key] for row in pilots[:1] for key in ("value", "ci_low", "ci_high")}
    return [row | beside for row in finals] or pilots


def _select(
    claim: Claim, rule: list[Check], register: duckdb.DuckDBPyConnection
) -> tuple[list[Row], list[Row]]:
    evidence, missing = [], []
    for check in rule:
        bounds = dict(zip(("at_least", "at_most"), claim.bounds(check), strict=True))
        bounds |= {"includes": check.includes, "no_effect": check.no_effect}
        for cell in check.cells():
            found = [row | bounds for row in _latest(check, cell, register)]
            evidence += [row | {"cell_verdict": _cell_verdict(row)} for row in found]
            missing += [] if found else [cell]
    return evidence, missing


def _candidates(claim: Claim, register: duckdb.DuckDBPyConnection) -> Iterator[list[Check]]:
    """Yield the claim's rule, rewritten for each substrate that is or writes into the claim's original."""
    substrates = register.execute(
        """SELECT substrate FROM stored.runs
        WHERE is_current AND (details->'originals'->>'substrate') = ?
            AND ((details->>'space') IS NOT NULL) = ?
        GROUP BY substrate ORDER BY count(method) DESC, substrate""",
        [claim.rests_on.get("substrate"), "planner" in claim.rests_on],
    ).fetchall()
    for (name,) in substrates:
        rule = [check.model_copy(update={"substrate": [name]}) for check in claim.rule]
        dictionaries = register.execute(
            """SELECT DISTINCT method FROM stored.runs
            WHERE is_current AND substrate = ? AND (details->'originals'->>'dictionary') = ? ORDER BY 1""",
            [name, claim.rests_on.get("dictionary")],
        ).fetchall()
        for (method,) in dictionaries:
            yield [c.model_copy(update={"method": [method]}) if c.method == ["sae"] else c for c in rule]
        yield rule


def _on_analogue(claim: Claim, register: duckdb.DuckDBPyConnection) -> list[Check]:
    """Return the claim's rule, with BEST_PRETRAINED replaced by a substrate. No method's score has a say."""
    (best,) = register.execute("SELECT substrate FROM analogues LIMIT 1").fetchone() or (BEST_PRETRAINED,)
    return [
        check.model_copy(
            update={"substrate": [best if own == BEST_PRETRAINED else own for own in check.substrate]}
        )
        for check in claim.rule
    ]


def _relation(claim: Claim, evidence: list[Row], register: duckdb.DuckDBPyConnection) -> str:
    """Return "same" if each run, or one upstream, declares all that the claim rests on, or else "analogue".

    No run declares a definition, so a claim that rests on one always gets "analogue".
    """
    for sha256 in {row["record_sha256"] for row in evidence}:
        declared = {
            asset
            for run in with_upstream(register, [sha256])
            for asset in json.loads(run["details"]).get("originals", {}).items()
        }
        if not claim.rests_on.items() <= declared:
            return "analogue"
    return "same"


def _decide(study: Study, evidence: list[Row], missing: list[Row]) -> tuple[str, str]:
    """Return a verdict and its reason. One cell that differs decides, but to agree, every cell must."""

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
    """Return a claim's verdict from the results in the register.

    It is judged on the manuscript's own substrate if that has been run, and otherwise on those that the rule
    names.
    """
    if claim.listed_as:
        return Verdict(claim.listed_as, claim.scope, [], [])
    selected = (_select(claim, rule, register) for rule in _candidates(claim, register))
    if complete := [(_relation(claim, rows, register), rows) for rows, missing in selected if not missing]:
        return _verdict(study, register, *min(complete, key=lambda found: found[0] != "same"), [])
    return _verdict(study, register, "analogue", *_select(claim, _on_analogue(claim, register), register))


def _verdict(
    study: Study, register: duckdb.DuckDBPyConnection, relation: str, evidence: list[Row], missing: list[Row]
) -> Verdict:
    verdict, reason = _decide(study, evidence, missing)
    if verdict == "agrees" and (why := why_uninformative(evidence, register)):
        verdict, reason = "uninformative", f"{reason}, but {why}"
    if relation == "same":
        verdict = _ON_THE_ORIGINAL.get(verdict, verdict)
    return Verdict(verdict, reason, [row | {"relation": relation} for row in evidence], missing)
