"""Check that the register and the MLflow store say what the records say."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import duckdb

from taebench.provenance.checks.findings import Findings
from taebench.provenance.records.published import Run
from taebench.provenance.register.database import MLFLOW_STORE, REGISTER, fingerprint_of, home_of, is_fresh
from taebench.provenance.register.mlflow_ids import run_id
from taebench.provenance.tracking.contexts import contexts
from taebench.provenance.tracking.fields import damaged_copies, differences
from taebench.provenance.tracking.run_pages import Context
from taebench.provenance.tracking.store import Logged, built_from, read_store

_REMEDY = "`taebench rebuild` mends it"
# The only table that does not follow from the records and the claims.
_OWN_TABLES = ("stored.build",)


def _register_faults(expected: duckdb.DuckDBPyConnection) -> Iterator[str]:
    """Yield each way in which the register on disk, attached as `built`, differs from `expected`."""
    views = "SELECT view_name, sql FROM duckdb_views() WHERE NOT internal AND database_name = ?"
    for view, _ in expected.execute(f"{views} EXCEPT {views}", ["memory", "built"]).fetchall():
        yield f"the view {view} is missing or has another definition"
    tables = "SELECT schema_name || '.' || table_name FROM duckdb_tables() WHERE database_name = 'memory'"
    for (table,) in expected.execute(tables).fetchall():
        for has, lacks, fault in (
            ("built", "memory", "that the records do not give"),
            ("memory", "built", "missing"),
        ):
            query = f"FROM {has}.{table} EXCEPT ALL FROM {lacks}.{table}"
            if table not in _OWN_TABLES and (rows := expected.execute(query).fetchall()):
                first = ", ".join(str(value)[:24] for value in rows[0][:9] if value)
                yield f"{table} has rows {fault}: {len(rows)}, such as ({first})"
                break


def _missing_runs(runs: Sequence[Run], logged: dict[str, Logged]) -> Iterator[str]:
    for run in runs:
        found = logged.get(own_id := run_id(run.entry.record_sha256))
        if found is None or found.tags.get("record_sha256") != run.entry.record_sha256:
            yield f"run {own_id} ({run.name}) is {'another record' if found else 'not in the store'}"
        elif not found.active:
            yield f"run {own_id} ({run.name}) has been deleted"


def _mlflow_faults(
    root: Path, runs: Sequence[Run], logged: dict[str, Logged], known: Mapping[str, Context]
) -> Iterator[str]:
    by_hash = {run.entry.record_sha256: run for run in runs}
    for own_id, found in logged.items():
        if found.active and (run := by_hash.get(found.tags.get("record_sha256", ""))):
            faults = differences(run, found.metrics, found.params, known.get(run.entry.record_sha256))
            if found.tags.get("run_key") != run.record.run_key:
                faults.append("its tag run_key is not its record's")
            faults += [
                f"its artifact {name} is missing or changed"
                for name in damaged_copies(run, root / found.artifacts)
            ]
            yield from (f"run {own_id} ({run.name}): {fault}" for fault in faults)


def check_databases(
    expected: duckdb.DuckDBPyConnection, root: Path, runs: Sequence[Run], findings: Findings
) -> None:
    """Add to `findings` each way in which the register or the MLflow store differs from the records.

    `expected` is a register in memory that has just been filled from the records.
    """
    fingerprint = fingerprint_of(root)
    if (root / MLFLOW_STORE).exists():
        try:
            logged, is_current = read_store(root), built_from(root) == fingerprint
            faults = list(
                _mlflow_faults(root, runs, logged, contexts(expected, root, runs) if is_current else {})
            )
            faults += _missing_runs(runs, logged) if is_current else ()
            findings.checked.append("the MLflow store against the records")
            if not is_current:
                findings.unchecked.append("what the MLflow store lacks: `taebench ui` brings it up to date")
        except sqlite3.Error as error:
            faults = [str(error)]
        findings.faults += [f"{MLFLOW_STORE}: {fault}; {_REMEDY}" for fault in faults]
    else:
        findings.unchecked.append("the MLflow store, which `taebench ui` builds")
    if not is_fresh(root, fingerprint):
        findings.unchecked.append("the register, which is missing or out of date and is built on first use")
        return
    path = str(home_of(root) / REGISTER).replace("'", "''")
    try:
        expected.execute(f"ATTACH '{path}' AS built (READ_ONLY)")
    except duckdb.Error:
        findings.unchecked.append("the register, which this process has open")
        return
    try:
        faults = list(_register_faults(expected))
    except duckdb.Error as error:
        faults = [str(error).partition("\n")[0]]
    findings.faults += [f"{REGISTER}: {fault}; {_REMEDY}" for fault in faults]
    findings.checked.append("the register against the records")
