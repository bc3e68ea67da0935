"""Check that the register and the MLflow store say what the records say."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from taebench.base.errors import first_few
from taebench.provenance.records.published import Run
from taebench.provenance.register.database import MLFLOW_STORE, REGISTER, fingerprint_of, home_of, is_fresh
from taebench.provenance.tracking.comparing import Difference
from taebench.provenance.tracking.fields import END, NAME, NOTE, OURS, STAGE, Context, contexts
from taebench.provenance.tracking.local import comparisons
from taebench.provenance.tracking.store import built_from, open_store, read_values
from taebench.review.checks.findings import Findings

_REMEDY = "`taebench rebuild` mends it"
_SIDES = (("built", "memory", "that the records do not give"), ("memory", "built", "missing"))


def _register_faults(expected: duckdb.DuckDBPyConnection) -> Iterator[str]:
    """Yield each way in which the register on disk, attached as `built`, differs from `expected`."""
    views = "SELECT view_name, sql FROM duckdb_views() WHERE NOT internal AND database_name = ?"
    for view, _ in expected.execute(f"{views} EXCEPT {views}", ["memory", "built"]).fetchall():
        yield f"the view {view} is missing or has another definition"
    tables = "SELECT schema_name || '.' || table_name FROM duckdb_tables() WHERE database_name = 'memory'"
    for (table,) in expected.execute(tables).fetchall():
        for has, lacks, fault in _SIDES:
            query = f"FROM {has}.{table} EXCEPT ALL FROM {lacks}.{table}"
            # Only this table does not follow from the records and the claims.
            if table != "stored.build" and (rows := expected.execute(query).fetchall()):
                first = ", ".join(str(value)[:24] for value in rows[0][:9] if value)
                yield f"{table} has rows {fault}: {len(rows)}, such as ({first})"
                break


def _in_words(own: Difference) -> str:
    if (name := own.name) in (NOTE, OURS):
        return "our text in its description is missing or changed"
    if name.startswith("artifact "):
        return f"its {name} is missing or changed"
    if name == STAGE:
        return "it has been deleted"
    found, wanted = ("missing" if value is None else str(value)[:200] for value in (own.found, own.wanted))
    return f"{'its name' if name == NAME else name} is {found}, and in its record {wanted}"


def _mlflow_faults(root: Path, runs: Sequence[Context], findings: Findings, deep: bool) -> Iterator[str]:
    """Yield what a rebuild would mend, apart from what is only out of date, and note what is unchecked."""
    is_current, added = built_from(root) == fingerprint_of(root), []
    with open_store(root) as store:
        found, written = read_values(store)
    held = [own for own in runs if is_current or own.facts["mlflow_run_id"] in found]
    for own_id, name, comparison, _ in comparisons(root, held, found, written, deep):
        label = f"{'run' if END in comparison.wanted else 'experiment'} {own_id} ({name})"
        # A script that logs into a run moves its end time.
        changed = (own for own in comparison.differences if own.name != END and (own.by_hand or is_current))
        faults = map(_in_words, changed) if STAGE in found[own_id] else ["it is missing"] * is_current
        yield from (f"{label}: {fault}" for fault in dict.fromkeys(faults))
        added += [label] * comparison.has_additions
    findings.checked.append("the MLflow store against the records")
    if not is_current:
        findings.unchecked.append("what the MLflow store lacks: `taebench ui` brings it up to date")
    if added:
        findings.unchecked.append(f"the notes, names and other additions in MLflow's {first_few(added)}")
    others = (found[own_id] for own_id in found.keys() - {own.facts["mlflow_run_id"] for own in runs})
    if names := sorted(own.get(NAME, "") for own in others if END in own and own[STAGE] == "active"):
        findings.unchecked.append(f"the runs in MLflow that mirror no record: {first_few(names)}")


def check_databases(
    expected: duckdb.DuckDBPyConnection, root: Path, runs: Sequence[Run], findings: Findings, deep: bool
) -> None:
    """Add to `findings` each way in which the register or the MLflow store differs from the records.

    `expected` is a register in memory that has just been filled from the records. With `deep`, MLflow's
    figures and CSV files are made again, and not only compared with their noted hashes.
    """
    if (root / MLFLOW_STORE).exists():
        try:
            faults = list(_mlflow_faults(root.resolve(), contexts(expected, root, runs), findings, deep))
        except sqlite3.Error as error:
            faults = [str(error)]
        findings.faults += [f"{MLFLOW_STORE}: {fault}; {_REMEDY}" for fault in faults]
    else:
        findings.unchecked.append("the MLflow store, which `taebench ui` builds")
    if not is_fresh(root):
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
