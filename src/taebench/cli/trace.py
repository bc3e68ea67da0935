"""`taebench trace`: follow a study, a claim or a run down to its file hashes."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.base.errors import TaeBenchError, first_few
from taebench.provenance.claims.wording import rule_age, verdict_in_words
from taebench.provenance.register.database import fetch
from taebench.provenance.register.lineage import with_upstream

Row = dict[str, Any]
SHORTEST_PREFIX = 6


def _number(value: float | None, low: float | None, high: float | None) -> str:
    if value is None:
        return "no number"
    return f"{value:.3f}" + ("" if low is None or high is None else f" [{low:.3f}, {high:.3f}]")


def _claim(register: DuckDBPyConnection, claim: Row, *, in_full: bool) -> Iterator[str]:
    yield f"{claim['claim_id']}: {verdict_in_words(claim)}"
    yield f"  §{claim['section']}: {claim['statement']}"
    reported = _number(claim["reported_value"], claim["reported_low"], claim["reported_high"])
    yield f"  reported  {reported} on {claim['reported_substrate']}"
    for row in fetch(register, "FROM claim_evidence WHERE claim_id = ?", claim["claim_id"]):
        keys = ("task", "method", "variant", "factor", "condition", "metric")
        cell = " ".join(filter(None, (row[key] for key in keys)))
        measured = (
            _number(row["value"], row["ci_low"], row["ci_high"])
            if row["value"] is not None
            else row["status"]
        )
        where = f"{row['substrate']} ({row['relation']})"
        label = "archived" if row["relation"] == "archived" else "measured"
        yield f"  {label}  {measured} on {where}: {cell}, run {row['run_key'][:12]}"
    yield f"  because   {claim['reason']}"
    if claim["rule"] != "[]":
        yield f"  rule      {rule_age(claim)}"
    if in_full:
        yield f"  scope     {claim['scope']}"
    yield ""


def _access(text: str) -> str:
    return "; ".join(
        f"{key} {', '.join(value) if isinstance(value, list) else value}"
        for key, value in json.loads(text).items()
        if value
    )


def _run(register: DuckDBPyConnection, run: Row, *, in_full: bool, every_file: bool) -> Iterator[str]:
    yield run["name"] + ("" if run["is_current"] else " (no longer current)")
    yield f"  run_key   {run['run_key']}"
    yield f"  MLflow    {run['mlflow_run_id']}"
    yield f"  commit    {run['git_commit'] or 'unknown'}{' with uncommitted changes' if run['dirty'] else ''}"
    if run["stale"]:
        yield f"  STALE     changed since: {first_few(run['changed'])}"
    if in_full and run["declared_access"]:
        yield f"  declared  {_access(run['declared_access'])}"
        yield f"  used      {_access(run['used_access'])}"
    sql = "FROM artifacts WHERE record_sha256 = ? ORDER BY role DESC, in_git DESC, path"
    for file in fetch(register, sql, run["record_sha256"]):
        main = file["path"].endswith(("/record.json", "/results.parquet")) or not run["method"]
        if every_file or (main and file["role"] == "output"):
            yield f"  {file['role']:<9} {file['path']}"
            yield f"    sha256  {file['sha256']}"
    yield ""


def _runs(
    register: DuckDBPyConnection, records: list[str], *, in_full: bool, every_file: bool
) -> Iterator[str]:
    found = with_upstream(register, records)
    for heading, direct in (("RUNS", True), ("UPSTREAM", False)):
        if runs := [run for run in found if (run["record_sha256"] in records) == direct]:
            yield heading
        for run in runs:
            yield from _run(register, run, in_full=in_full and direct, every_file=every_file and direct)


def trace(register: DuckDBPyConnection, identifier: str) -> Iterator[str]:
    """Yield the lines that describe a claim, a study or a run, and every run behind it.

    `identifier` is a claim's or study's ID, a run's name, or the start of a run key, record hash or MLflow
    ID.
    """
    wanted = identifier.strip().lower()
    if claims := fetch(register, "FROM claims WHERE ? IN (lower(claim_id), lower(study_id))", wanted):
        one = claims[0]["claim_id"].lower() == wanted
        if not one:
            yield from (f"{claims[0]['study_id']}: {claims[0]['study_title']}", "")
        for claim in claims:
            yield from _claim(register, claim, in_full=one)
        sql = """SELECT record_sha256 FROM claim_evidence WHERE $1 IN (lower(claim_id), lower(study_id))
            UNION SELECT record_sha256 FROM runs WHERE is_current AND lower(study_id) = $1"""
        records = [row["record_sha256"] for row in fetch(register, sql, wanted)]
        yield from _runs(register, records, in_full=one, every_file=False)
        return

    runs = fetch(register, "FROM runs")
    hashes = ("run_key", "record_sha256", "mlflow_run_id")
    matches = [
        run
        for run in runs
        if (wanted in (run["name"].lower(), (run["study_id"] or "").lower()) and wanted and run["is_current"])
        or (len(wanted) >= SHORTEST_PREFIX and any(run[key].startswith(wanted) for key in hashes))
    ]
    if not matches:
        known = [run["name"] for run in runs] + [
            name for row in fetch(register, "SELECT claim_id, study_id FROM claims") for name in row.values()
        ]
        close = get_close_matches(identifier, set(known))
        raise TaeBenchError(
            f"No claim, study or run is called {identifier!r}. "
            + (
                f"Close: {', '.join(close)}."
                if close
                else 'List them with: taebench sql "SELECT claim_id FROM claims"'
            )
        )
    records = [run["record_sha256"] for run in matches]
    sql = "SELECT DISTINCT claim_id FROM claim_evidence WHERE list_contains(?, record_sha256) ORDER BY 1"
    resting = ", ".join(row["claim_id"] for row in fetch(register, sql, records))
    yield from (f"Claims that rest on it: {resting or 'none'}", "")
    yield from _runs(register, records, in_full=True, every_file=True)
