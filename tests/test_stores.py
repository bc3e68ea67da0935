"""The register and the MLflow store: what `verify` finds in them, an older store, and a shared server."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from alembic.command import upgrade
from alembic.script import ScriptDirectory
from mlflow import MlflowClient
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base as InitialTables
from sqlalchemy import create_engine
from support import command, free_port, serving
from toy import score_run

from taebench.base.files import digest_of_file, write_text
from taebench.cli.project import query
from taebench.provenance.checks.verification import verify
from taebench.provenance.register.database import MLFLOW_STORE, REGISTER, fingerprint_of
from taebench.provenance.stores import refresh
from taebench.provenance.tracking.settings import store_uri

pytestmark = pytest.mark.integration


def change_mlflow(root, statement):
    with closing(sqlite3.connect(root / MLFLOW_STORE)) as store, store:
        assert store.execute(statement).rowcount


def change_register(root, statement):
    with duckdb.connect(root / REGISTER) as register:
        register.execute(statement)


def test_verify_names_each_change_to_either_database_and_a_rebuild_mends_it(root):
    assert "the register, which is missing" in " ".join(verify(root).unchecked)
    refresh(root)
    for change, statement, fault in (
        (change_mlflow, "UPDATE latest_metrics SET value = 0.9", "metric rate is 0.9, and in its record 0.8"),
        (
            change_mlflow,
            "UPDATE params SET value = '0' WHERE key = 'used.decoder_queries'",
            "used.decoder_queries is 0",
        ),
        (change_mlflow, "UPDATE runs SET lifecycle_stage = 'deleted'", "which has been deleted"),
        (
            change_register,
            "UPDATE stored.mlflow SET mlflow_run_id = 'abc'",
            "to MLflow run abc, which is not in",
        ),
        (
            change_register,
            "UPDATE stored.evidence SET record_sha256 = 'abc'",
            "stored.evidence has rows that",
        ),
        (change_register, "DELETE FROM files.results", "files.results has rows missing"),
        (
            change_register,
            "CREATE OR REPLACE VIEW claims AS SELECT 1",
            "the view claims is missing or has another",
        ),
    ):
        change(root, statement)
        assert fault in verify(root).faults[0]
        refresh(root, force=True)
        assert not verify(root).faults
    for copy in root.glob("evidence/mlflow-artifacts/*/artifacts/results.parquet"):
        copy.write_bytes(b"")
    assert "artifact results.parquet is missing or changed" in verify(root).faults[0]


def test_verify_names_a_lock_that_the_records_do_not_give(root):
    outs = [{"path": f"work/toy/{origin}/records", "md5": "0.dir"} for origin in ("cohorts", "score")]
    write_text(root / "dvc.lock", json.dumps({"stages": {"one": {"outs": outs[:1]}}}))
    first, second = verify(root).faults
    assert (
        "stage one made another work/toy/cohorts/records" in first
        and "no stage makes work/toy/score" in second
    )


def test_a_runs_page_shows_its_claims_access_inputs_and_commit(root):
    ((run_id,),) = query("SELECT mlflow_run_id FROM claim_evidence").rows
    client = MlflowClient(store_uri(root / MLFLOW_STORE))
    (run,) = client.search_runs([client.get_run(run_id).info.experiment_id], "tags.`claim.T1.high` != ''")
    page = run.data.tags["mlflow.note.content"]
    sha256 = digest_of_file(root / "work/toy/cohorts/data/items.txt")
    assert all(
        part in page for part in ("`T1.high` agrees", r"| decoder\_queries | 5 | 3 |", sha256, "Commit")
    )
    assert run.info.run_name == "score (toy)"


@pytest.mark.slow
@pytest.mark.parametrize("revision", ["867495a8f9d4", "head"], ids=["MLflow 2.12", "one migration behind"])
def test_an_older_store_is_upgraded_and_keeps_what_it_had(root, revision):
    config = _get_alembic_config(uri := store_uri(root / MLFLOW_STORE))
    InitialTables.metadata.create_all(create_engine(uri))
    if revision == "head":
        revision = ScriptDirectory.from_config(config).get_revision("head").down_revision
    upgrade(config, revision)
    change_mlflow(
        root, "INSERT INTO experiments (experiment_id, name, lifecycle_stage) VALUES (7, 'Mine', 'active')"
    )
    assert "agrees" in command("taebench", "trace", "T1.high", cwd=root).stdout and not verify(root).faults
    assert MlflowClient(uri).get_experiment_by_name("Mine")


@pytest.mark.slow
def test_an_unreadable_store_is_set_aside(root):
    write_text(root / MLFLOW_STORE, damaged := "not a database" * 100)
    assert (
        "built anew" in command("taebench", "trace", "T1.high", cwd=root).stderr and not verify(root).faults
    )
    assert (root / "evidence/mlflow.db.backup-1").read_text() == damaged


@pytest.mark.slow
def test_two_clones_publish_to_a_shared_server_without_duplicates(root, tmp_path, monkeypatch):
    (home := tmp_path / "server").mkdir()
    other = shutil.copytree(root, tmp_path / "other")
    with serving(
        "mlflow", "server", "--backend-store-uri", "sqlite:///shared.db", "--workers", "1", cwd=home
    ) as (address, _):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        for clone in (root, other):
            command("taebench", "publish", cwd=clone)
        client = MlflowClient(address)
        runs = client.search_runs(
            [each.experiment_id for each in client.search_experiments()], run_view_type=3
        )
        (scored,) = (run for run in runs if run.data.tags["record_sha256"] == score_run().entry.record_sha256)
        assert len(runs) == 2 and "results.parquet" in {
            file.path for file in client.list_artifacts(scored.info.run_id)
        }
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    assert "could not publish" in command("taebench", "publish", cwd=root, ok=False).stderr


def test_a_stage_and_the_command_agree_that_the_register_is_up_to_date(root):
    assert fingerprint_of(Path()) == fingerprint_of(root)
