"""Check that the register and the MLflow store say what the records say."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import duckdb

from taebench.base.errors import first_few
from taebench.provenance.checks.findings import Findings
from taebench.provenance.records.published import Run
from taebench.provenance.register.database import MLFLOW_STORE, REGISTER, fingerprint_of, home_of, is_fresh
from taebench.provenance.register.mlflow_ids import experiment_id, run_id
from taebench.provenance.tracking.comparing import (
    Comparison,
    Difference,
    compare_experiment,
    compare_files,
    compare_rows,
)
from taebench.provenance.tracking.contexts import contexts
from taebench.provenance.tracking.fields import PREFIX
from taebench.provenance.tracking.notes import NOTE, OURS
from taebench.provenance.tracking.run_pages import Context
from taebench.provenance.tracking.store import built_from, experiments_in, reading, runs_in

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


def _in_words(own: Difference) -> str:
    if own.kind == "tag" and own.key in (NOTE, OURS):
        return "our text in its description is missing or changed"
    if own.kind == "artifact":
        return f"its artifact {own.key} is missing or changed"
    if (own.kind, own.key) == ("field", "lifecycle_stage"):
        return "it has been deleted"
    values = own.found if isinstance(own.found, list) else [own.found]
    wrong = next(value for value in values if value != own.wanted)
    found, wanted = ("missing" if value is None else str(value)[:200] for value in (wrong, own.wanted))
    return f"{own.kind} {own.key} is {found}, and in its record {wanted}"


def _mlflow_faults(
    root: Path, runs: Sequence[Run], known: Mapping[str, Context], findings: Findings, deep: bool
) -> Iterator[str]:
    """Yield what a rebuild would mend, apart from what is only out of date, and note what is unchecked."""
    is_current = built_from(root) == fingerprint_of(root)
    with reading(root) as store:
        held, experiments = runs_in(store), experiments_in(store)
    compared: dict[str, list[Comparison]] = {}
    for group, description in {own.group: own.group_description for own in known.values()}.items():
        label = f"experiment {experiment_id(group)} ({group})"
        compared[label] = []
        if found := experiments.get(experiment_id(group)):
            comparison = compare_experiment(found, description)
            is_renamed = found["field"]["name"] != PREFIX + group
            compared[label] = [comparison._replace(has_additions=comparison.has_additions or is_renamed)]
    for run in runs:
        label, context = f"run {run_id(run.entry.record_sha256)} ({run.name})", known[run.entry.record_sha256]
        compared[label] = []
        if logged := held.pop(run_id(run.entry.record_sha256), None):
            files, _ = compare_files(root, run, context, logged.written, anew=deep)
            compared[label] = [compare_rows(root, run, context, logged), files]
    for label, comparisons in compared.items():
        if is_current and not comparisons:
            yield f"{label} is not in the store"
        changed = (own for each in comparisons for own in each.differences if own.by_hand or is_current)
        yield from (f"{label}: {fault}" for fault in dict.fromkeys(map(_in_words, changed)))
    findings.checked.append("the MLflow store against the records")
    if not is_current:
        findings.unchecked.append("what the MLflow store lacks: `taebench ui` brings it up to date")
    if added := [label for label, own in compared.items() if any(each.has_additions for each in own)]:
        findings.unchecked.append(f"the notes, names and other additions in MLflow's {first_few(added)}")
    others = [own.values["field"] for own in held.values()]
    if names := sorted(str(own["name"]) for own in others if own["lifecycle_stage"] == "active"):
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
            faults = list(_mlflow_faults(root, runs, contexts(expected, root, runs), findings, deep))
        except sqlite3.Error as error:
            faults = [str(error)]
        findings.faults += [f"{MLFLOW_STORE}: {fault}; {_REMEDY}" for fault in faults]
    else:
        findings.unchecked.append("the MLflow store, which `taebench ui` builds")
    if not is_fresh(root, fingerprint_of(root)):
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
