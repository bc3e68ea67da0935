"""Build the DuckDB register and the MLflow store from the published records and the claims."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from taebench.files import digest_of_file, replacing, write_json
from taebench.provenance.archive_checks import with_archive
from taebench.provenance.claims import StudyClaim, load_claims, load_studies
from taebench.provenance.code import PREFIX
from taebench.provenance.contexts import contexts
from taebench.provenance.database import NO_DOWNLOADS, OWN_CODE, connect, fingerprint_of
from taebench.provenance.records import RECORD_FILE, FileHash
from taebench.provenance.shelf import RUNS, Run, visible_folders, whole_runs
from taebench.provenance.staleness import changes_since
from taebench.provenance.verdicts import Verdict, judge

Connection = duckdb.DuckDBPyConnection


def _insert(register: Connection, table: str, rows: pa.Table | list[dict[str, Any]]) -> None:
    if len(rows):
        register.register("incoming", pa.Table.from_pylist(rows) if isinstance(rows, list) else rows)
        register.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")
        register.unregister("incoming")


def _json(value: Any) -> str | None:
    return None if value is None else json.dumps(value)


def _run_row(root: Path, run: Run, changed: list[str]) -> dict[str, Any]:
    record = run.record
    return {
        **record.model_dump(include={"run_key", "profile", "phase", "stage", "substrate", "rung", "method"}),
        **run.stamp.model_dump(include={"git_commit", "dirty", "finished", "stage_seconds"}),
        "record_sha256": run.entry.record_sha256,
        "name": run.name,
        "is_current": run.entry.current,
        "declared_access": _json(record.declared_access),
        "used_access": _json(run.used_access),
        "parameters": _json(record.recipe.parameters),
        "details": _json(record.details),
        "study_id": record.details.get("study"),
        "relation": run.relation,
        "stale": bool(changed),
        "changed": changed,
        "path": run.folder.relative_to(root).as_posix(),
    }


def _artifact_rows(root: Path, run: Run) -> list[dict[str, Any]]:
    itself = FileHash(
        path=RECORD_FILE,
        sha256=run.entry.record_sha256,
        dvc_md5=digest_of_file(run.folder / RECORD_FILE, "md5"),
    )
    folder = run.folder.relative_to(root).as_posix()
    beside = [
        file.model_copy(update={"path": f"{folder}/{file.path}"}) for file in (itself, *run.record.files)
    ]
    return [
        file.model_dump()
        | {
            "record_sha256": run.entry.record_sha256,
            "role": role,
            "in_git": not file.path.startswith("work/") and not (run.is_archive and role == "input"),
        }
        for role, files in (("input", run.record.recipe.inputs), ("output", [*run.record.outputs, *beside]))
        for file in files
    ]


def _load_runs(register: Connection, root: Path, runs: Sequence[Run], changes: dict[str, list[str]]) -> None:
    _insert(register, "stored.runs", [_run_row(root, run, changes[run.entry.record_sha256]) for run in runs])
    _insert(register, "stored.artifacts", [row for run in runs for row in _artifact_rows(root, run)])
    metrics = [
        {"record_sha256": run.entry.record_sha256, "name": name, "value": value}
        for run in runs
        for name, value in run.record.metrics.items()
    ]
    _insert(register, "stored.metrics", metrics)
    for (table,) in register.execute(
        "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'files'"
    ).fetchall():
        parts = []
        for run in runs:
            if run.entry.current and any(file.path == f"{table}.parquet" for file in run.record.files):
                part = pq.ParquetFile(run.folder / f"{table}.parquet").read()
                parts.append(
                    part.append_column("record_sha256", pa.repeat(run.entry.record_sha256, len(part)))
                )
        _insert(
            register, f"files.{table}", pa.concat_tables(parts, promote_options="permissive") if parts else []
        )


def _load_claims(
    register: Connection, claims: Sequence[StudyClaim], runs: Sequence[Run]
) -> dict[str, Verdict]:
    archives = {run.record.details["study"]: run for run in runs if run.is_archive and run.entry.current}
    verdicts = {
        claim.id: with_archive(judge(study, claim, register), claim, archives.get(study.study))
        for study, claim in claims
    }
    rows = [
        {
            **claim.model_dump(include={"section", "statement", "scope"}),
            **{
                f"reported_{name}": value
                for name, value in claim.reported.model_dump(exclude={"count", "of"}).items()
            },
            "claim_id": claim.id,
            "study_id": study.study,
            "study_title": study.title,
            "verdict": verdicts[claim.id].verdict,
            "reason": verdicts[claim.id].reason,
            "rests_on": _json(claim.rests_on),
            "rule": _json(
                [
                    check.model_dump(exclude_none=True, exclude={"variant", "phase"} if check.study else None)
                    for check in claim.rule
                ]
            ),
        }
        for study, claim in claims
    ]
    _insert(register, "stored.claims", rows)
    columns = {name for name, *_ in register.execute("DESCRIBE stored.evidence").fetchall()}
    evidence = [
        dict.fromkeys(columns) | {key: row[key] for key in columns & row.keys()} | {"claim_id": claim_id}
        for claim_id, verdict in verdicts.items()
        for row in verdict.evidence
    ]
    _insert(register, "stored.evidence", evidence)
    return verdicts


def fill(
    register: Connection,
    root: Path,
    runs: Sequence[Run],
    claims: Sequence[StudyClaim],
    changes: dict[str, list[str]],
) -> dict[str, Verdict]:
    """Everything but the MLflow IDs, into an empty database."""
    register.execute(Path(__file__).with_suffix(".sql").read_text())
    _load_runs(register, root, runs, changes)
    # A file that only lists other people's figures is no study of ours.
    studies = [
        s for s in load_studies(root).values() if not s.claims or any(claim.rule for claim in s.claims)
    ]
    _insert(
        register,
        "stored.studies",
        [{"study_id": s.study, **s.model_dump(include={"title", "definition", "command"})} for s in studies],
    )
    return _load_claims(register, claims, runs)


def build(root: Path, path: Path) -> None:
    """Beside `path`, then renamed, so that an open SQL shell neither blocks it nor sees half of it."""
    from taebench.provenance.tracking import mirror

    for leftover in path.parent.glob(f".{path.stem}.*.draft*"):
        leftover.unlink()
    # Before anything is read, so that a change during the build is seen afterwards.
    fingerprint = fingerprint_of(root)
    runs, claims = whole_runs(visible_folders(root / RUNS)), load_claims(root)
    own = sorted({name for run in runs for name in run.record.recipe.code if not name.startswith(PREFIX)})
    if not (listed := root / OWN_CODE).exists() or json.loads(listed.read_bytes()) != own:
        write_json(listed, own)
        fingerprint = fingerprint_of(root)
    changes = changes_since(root, runs)
    with replacing(path) as draft, duckdb.connect(draft, config=NO_DOWNLOADS) as register:
        fill(register, root, runs, claims, changes)
        _insert(register, "stored.mlflow", mirror(root, runs, contexts(register, root, runs)))
        _insert(register, "stored.build", [{"fingerprint": fingerprint}])


def publish_to_server(root: Path) -> int | None:
    """To the server that MLFLOW_TRACKING_URI names, if any. Returns how many of our runs it now has."""
    if not (uri := os.environ.get("MLFLOW_TRACKING_URI")):
        return None
    from taebench.provenance.tracking import mirror_to_server

    runs = whole_runs(visible_folders(root / RUNS))
    with connect(root) as register:
        return len(mirror_to_server(uri, root, runs, contexts(register, root, runs)))
