"""Fill the register's tables from the published records and the claims."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import NormalDist
from typing import Any

import duckdb

from taebench.base.files import digest_of_file
from taebench.provenance.claims.claim import StudyClaim, load_studies
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import RECORD_FILE, FileHash
from taebench.provenance.register.archived_values import with_archive
from taebench.provenance.register.entries import load_entries
from taebench.provenance.register.inserting import insert, insert_files
from taebench.provenance.register.mlflow_ids import experiment_id, groups_of, run_id
from taebench.provenance.register.rule_ages import RuleAges
from taebench.provenance.register.verdicts import Verdict, judge

Connection = duckdb.DuckDBPyConnection
_MOST_COMPARISONS = 10_000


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
        "libraries": _json(run.libraries),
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
    insert(register, "stored.runs", [_run_row(root, run, changes[run.entry.record_sha256]) for run in runs])
    links = [
        {
            "record_sha256": sha256,
            "mlflow_run_id": run_id(sha256),
            "mlflow_experiment_id": experiment_id(own.name),
        }
        for sha256, own in groups_of(root, runs).items()
    ]
    insert(register, "stored.mlflow", links)
    insert(register, "stored.artifacts", [row for run in runs for row in _artifact_rows(root, run)])
    metrics = [
        {"record_sha256": run.entry.record_sha256, "name": name, "value": value}
        for run in runs
        for name, value in run.record.metrics.items()
    ]
    insert(register, "stored.metrics", metrics)
    for (table,) in register.execute(
        "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'files'"
    ).fetchall():
        # The view `all_results` keeps the scores of runs that are no longer current.
        insert_files(
            register, f"files.{table}", (run for run in runs if run.entry.current or table == "results")
        )
    # Every query of `results` reads this view, which parses each run's parameters, so its rows are kept.
    register.execute(
        """CREATE TABLE stored.controlled_rows AS FROM stored.controlled;
        CREATE OR REPLACE VIEW stored.controlled AS FROM stored.controlled_rows"""
    )


@contextmanager
def _quick_to_judge(register: Connection, claims: Sequence[StudyClaim]) -> Iterator[None]:
    """Put small temporary tables in front of the views that the claims' checks query hundreds of times."""
    asked = sorted({f"{check.task} {check.metric}" for _, claim in claims for check in claim.rule})
    register.execute("CREATE TEMP TABLE analogues AS FROM analogues")
    register.execute(
        "CREATE TEMP TABLE all_results AS FROM all_results WHERE is_current AND task || ' ' || metric IN ?",
        [asked],
    )
    yield
    register.execute("DROP TABLE temp.analogues; DROP TABLE temp.all_results")


def _load_claims(
    register: Connection, root: Path, claims: Sequence[StudyClaim], runs: Sequence[Run]
) -> dict[str, Verdict]:
    archives = {run.record.details["study"]: run for run in runs if run.is_archive and run.entry.current}
    by_rule = {claim.id: judge(study, claim, register) for study, claim in claims}
    verdicts = {
        claim.id: with_archive(by_rule[claim.id], claim, archives.get(study.study)) for study, claim in claims
    }
    ages, commit_of = RuleAges(root), {run.entry.record_sha256: run.stamp.git_commit for run in runs}
    rows = [
        {
            **claim.model_dump(include={"section", "statement", "scope", "by_construction"}),
            "rule_predates_runs": ages.predates(
                claim,
                (
                    commit_of[row["record_sha256"]]
                    for row in verdicts[claim.id].evidence
                    if row["relation"] != "archived"
                ),
            ),
            **{
                f"reported_{name}": value
                for name, value in claim.reported.model_dump(exclude={"count", "of"}).items()
            },
            "claim_id": claim.id,
            "study_id": study.study,
            "study_title": study.title,
            "verdict": verdicts[claim.id].verdict,
            "reason": verdicts[claim.id].reason,
            "rule_verdict": by_rule[claim.id].verdict,
            "rests_on": _json(claim.rests_on),
            "rule": _json(
                [
                    check.model_dump(
                        exclude_none=True,
                        exclude={"phase", *["variant"] * bool(check.study)} - check.model_fields_set,
                    )
                    for check in claim.rule
                ]
            ),
        }
        for study, claim in claims
    ]
    insert(register, "stored.claims", rows)
    columns = {name for name, *_ in register.execute("DESCRIBE stored.evidence").fetchall()}
    evidence = [
        dict.fromkeys(columns) | {key: row[key] for key in columns & row.keys()} | {"claim_id": claim_id}
        for claim_id, verdict in verdicts.items()
        for row in verdict.evidence
    ]
    insert(register, "stored.evidence", evidence)
    register.execute(
        """UPDATE stored.claims c SET archive_verdict = coalesce(cell_verdict, status), archive_value = value
        FROM stored.evidence e WHERE e.claim_id = c.claim_id AND relation = 'archived'"""
    )
    return verdicts


def create_schema(register: Connection) -> None:
    """Create the register's tables and views in an empty database."""
    register.execute(Path(__file__).with_suffix(".sql").read_text())
    quantile = NormalDist().inv_cdf
    widening = [
        {"comparisons": count, "times": quantile(0.025 / max(count, 1)) / quantile(0.025)}
        for count in range(_MOST_COMPARISONS)
    ]
    insert(register, "stored.widening", widening)


def fill(
    register: Connection,
    root: Path,
    runs: Sequence[Run],
    claims: Sequence[StudyClaim],
    changes: dict[str, list[str]],
) -> dict[str, Verdict]:
    """Fill an empty database with the register, and return the verdicts by claim.

    `changes` is what `changes_since` returned for `runs`.
    """
    create_schema(register)
    _load_runs(register, root, runs, changes)
    load_entries(register, root, runs)
    # A file that only lists other people's figures is no study of ours.
    studies = [
        s for s in load_studies(root).values() if not s.claims or any(claim.rule for claim in s.claims)
    ]
    insert(
        register,
        "stored.studies",
        [{"study_id": s.study, **s.model_dump(include={"title", "definition", "command"})} for s in studies],
    )
    with _quick_to_judge(register, claims):
        return _load_claims(register, root, claims, runs)
