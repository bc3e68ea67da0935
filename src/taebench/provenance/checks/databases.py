"""Check that the register and the MLflow store say what the records say."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from taebench.provenance.checks.findings import Findings
from taebench.provenance.records.published import Run
from taebench.provenance.register.database import MLFLOW_STORE, REGISTER, fingerprint_of, is_fresh
from taebench.provenance.tracking.fields import damaged_copies, differences
from taebench.provenance.tracking.store import Logged, read_store

_REMEDY = "`taebench rebuild` mends it"
# The only two tables that do not follow from the records and the claims.
_OWN_TABLES = ("stored.build", "stored.mlflow")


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


def _link_faults(links: dict[str, str], runs: Sequence[Run], logged: dict[str, Logged]) -> Iterator[str]:
    for run in runs:
        found = logged.get(run_id := links.get(run.entry.record_sha256, "nothing"))
        if found is None or found.tags.get("record_sha256") != run.entry.record_sha256:
            what = "another record's" if found else "not in the store"
            yield f"it links {run.name} to MLflow run {run_id}, which is {what}"
        elif not found.active:
            yield f"it links {run.name} to MLflow run {run_id}, which has been deleted"


def _mlflow_faults(root: Path, runs: Sequence[Run], logged: dict[str, Logged]) -> Iterator[str]:
    by_hash = {run.entry.record_sha256: run for run in runs}
    for run_id, found in logged.items():
        if found.active and (run := by_hash.get(found.tags.get("record_sha256", ""))):
            faults = differences(run, found.metrics, found.params)
            if found.tags.get("run_key") != run.record.run_key:
                faults.append("its tag run_key is not its record's")
            faults += [
                f"its artifact {name} is missing or changed"
                for name in damaged_copies(run, root / found.artifacts)
            ]
            yield from (f"run {run_id} ({run.name}): {fault}" for fault in faults)


def check_databases(
    expected: duckdb.DuckDBPyConnection, root: Path, runs: Sequence[Run], findings: Findings
) -> None:
    """Add to `findings` each way in which the register or the MLflow store differs from the records.

    `expected` is a register in memory that has just been filled from the records.
    """
    logged = None
    if (root / MLFLOW_STORE).exists():
        try:
            logged = read_store(root)
            findings.faults += [
                f"{MLFLOW_STORE}: {fault}; {_REMEDY}" for fault in _mlflow_faults(root, runs, logged)
            ]
            findings.checked.append("the MLflow store against the records")
        except sqlite3.Error as error:
            findings.faults.append(f"{MLFLOW_STORE}: {error}; {_REMEDY}")
    else:
        findings.unchecked.append("the MLflow store, which is built on first use")
    if not is_fresh(root, fingerprint_of(root)):
        findings.unchecked.append("the register, which is missing or out of date and is built on first use")
        return
    path = str(root / REGISTER).replace("'", "''")
    expected.execute(f"ATTACH '{path}' AS built (READ_ONLY)")
    try:
        faults = list(_register_faults(expected))
        links = dict(
            expected.execute("SELECT record_sha256, mlflow_run_id FROM built.stored.mlflow").fetchall()
        )
        faults += _link_faults(links, runs, logged) if logged is not None else ()
    except duckdb.Error as error:
        faults = [str(error).partition("\n")[0]]
    findings.faults += [f"{REGISTER}: {fault}; {_REMEDY}" for fault in faults]
    findings.checked.append("the register against the records")
