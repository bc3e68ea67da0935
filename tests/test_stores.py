"""The register and the MLflow store: what `verify` finds in them, an older store, and a shared server."""

import csv
import json
import os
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
from support import ROOT, checked_out, command, free_port, serving, sql
from toy import HOSTILE, edit_claims, score_run

from taebench.base.files import digest_of_file, write_text
from taebench.cli.project import query
from taebench.provenance.checks.verification import verify
from taebench.provenance.register.database import MLFLOW_STORE, REGISTER, fingerprint_of
from taebench.provenance.stores import refresh
from taebench.provenance.tracking.notes import NOTE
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
        (
            change_mlflow,
            "UPDATE latest_metrics SET value = 0.9 WHERE key = 'rate'",
            "metric rate is 0.9, and in its record 0.8",
        ),
        (
            change_mlflow,
            "UPDATE params SET value = '0' WHERE key = 'used.decoder_queries'",
            "used.decoder_queries is 0",
        ),
        (change_mlflow, "UPDATE runs SET lifecycle_stage = 'deleted'", "has been deleted"),
        (change_mlflow, "UPDATE latest_metrics SET value = 1 WHERE key LIKE 'claim/%'", "claim/T1.high/I2"),
        (change_register, "UPDATE stored.mlflow SET mlflow_run_id = 'abc'", "stored.mlflow has rows that"),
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


@pytest.mark.parametrize(
    ("script", "files", "is_named"), [("train_once", 0, False), ("train_once", 1, True), ("train", 0, True)]
)
def test_only_a_stage_that_copied_published_weights_may_have_made_no_record(root, script, files, is_named):
    outs = [{"path": "work/toy/cohorts/records", "md5": "0.dir", "nfiles": files}]
    stage = {"cmd": f"python stages/{script}.py toy", "outs": outs}
    write_text(root / "dvc.lock", json.dumps({"stages": {"one": stage}}))
    assert any("made another" in fault for fault in verify(root).faults) == is_named


def test_a_runs_page_shows_its_claims_access_inputs_and_commit(root):
    refresh(root)
    ((run_id,),) = query("SELECT mlflow_run_id FROM claim_evidence").rows
    client = MlflowClient(store_uri(root / MLFLOW_STORE))
    (run,) = client.search_runs([client.get_run(run_id).info.experiment_id], "tags.`claim.T1.high` != ''")
    page = run.data.tags["mlflow.note.content"].replace("&emsp;", " ")
    sha256 = digest_of_file(root / "work/toy/cohorts/data/items.txt")
    assert all(
        part in page
        for part in (
            "| `T1.high` | agrees | 0.800 | 0.780 to 0.820 |",
            r"| decoder\_queries | 5 | 3 |",
            sha256,
            "Commit",
        )
    )
    assert run.info.run_name == "score (pilot, toy, current)"
    items = Path(client.download_artifacts(run_id, "items/order.csv")).read_text()
    assert next(csv.DictReader(items.splitlines()))["decoded_text"] == f"'{HOSTILE}"


def test_an_id_follows_from_the_record_and_reading_never_builds_mlflow(root, tmp_path):
    other, asked = (
        shutil.copytree(root, tmp_path / "other"),
        "SELECT mlflow_run_id, mlflow_experiment_id FROM runs",
    )
    script = "import sys; from taebench.cli.main import app; app(sys.argv[1:], standalone_mode=False); "
    script += "print({'mlflow', 'torch', 'dvc'} & set(sys.modules))"
    (root / "old.json").write_text("{}")
    for arguments in (["trace", "T1.high"], ["verify"], ["import", "T1", "old.json"]):
        assert command("python", "-c", script, *arguments, cwd=root).stdout.endswith("set()\n")
    assert not (root / MLFLOW_STORE).exists()
    assert all(row in sql(root, asked) for row in sql(other, asked))
    assert score_run().entry.record_sha256[:32] in {row["mlflow_run_id"] for row in sql(other, asked)}


def test_notes_tags_and_files_survive_a_rebuild_and_a_deleted_run_comes_back(root):
    refresh(root)
    client, run_id = MlflowClient(store_uri(root / MLFLOW_STORE)), score_run().entry.record_sha256[:32]
    run = client.get_run(run_id)
    client.set_tag(run_id, NOTE, f"First thought.\n\n{run.data.tags[NOTE]}\n**Second** thought.")
    client.set_tag(run_id, "checked by", "me")
    client.log_text(run_id, "mine", "mine.txt")
    client.set_experiment_tag(run.info.experiment_id, NOTE, "On the study.")
    client.delete_run(run_id)
    edit_claims("0.85", "0.2")
    for _ in range(2):
        refresh(root, force=True)
    (run,) = client.search_runs([run.info.experiment_id])
    assert (run.info.run_id, run.data.tags["checked by"]) == (run_id, "me")
    assert run.data.tags[NOTE].startswith("First thought.\n\n**Second** thought.\n\n**ridge on ours**")
    assert "differs" in run.data.tags[NOTE] and "agrees" not in run.data.tags[NOTE]
    assert "mine.txt" in {file.path for file in client.list_artifacts(run_id)}
    assert client.get_experiment(run.info.experiment_id).tags[NOTE] == "On the study.\n\nA toy"


@pytest.mark.slow
def test_a_store_of_the_first_release_keeps_its_notes_and_its_old_ids_resolve(root, tmp_path):
    released = checked_out("37b6446", tmp_path / "released")
    shutil.copytree(ROOT / "tests/samples/v1", project := tmp_path / "v1")
    (project / "dvc.yaml").touch()
    asked = ("sql", "SELECT mlflow_run_id FROM claim_evidence", "--format", "json")
    script = "from taebench.cli.main import main; main()"
    shown = command(
        "python", "-c", script, *asked, cwd=project, env=os.environ | {"PYTHONPATH": str(released / "src")}
    )
    old_id, client = (
        json.loads(shown.stdout)[0]["mlflow_run_id"],
        MlflowClient(store_uri(project / MLFLOW_STORE)),
    )
    old = client.get_run(old_id)
    client.set_tag(old_id, NOTE, f"{old.data.tags[NOTE]}\nI doubt this.")
    client.set_tag(old_id, "checked by", "me")
    client.log_text(old_id, "mine", "mine.txt")
    own = client.create_run(old.info.experiment_id).info.run_id

    refresh(project)
    ((new_id, experiment),) = (
        row.values()
        for row in sql(project, "SELECT mlflow_run_id, mlflow_experiment_id FROM runs WHERE method = 'ridge'")
    )
    assert {run.info.run_id for run in client.search_runs([experiment])} == {new_id, own}
    new = client.get_run(new_id).data.tags
    assert new["checked by"] == "me" and new[NOTE].startswith("I doubt this.\n\n**ridge on ours**")
    assert "mine.txt" in {file.path for file in client.list_artifacts(new_id)}
    assert client.get_run(old_id).data.tags["moved_to"] == new_id
    assert new_id in command("taebench", "trace", old_id, cwd=project).stdout
    assert not [fault for fault in verify(project).faults if "mlflow" in fault]


def test_a_notebook_that_has_the_register_open_is_no_obstacle(root):
    query("SELECT 1")
    with duckdb.connect(root / REGISTER):
        assert query("SELECT verdict FROM claims").rows == [("agrees",)] and not verify(root).faults
        assert "agrees" in command("taebench", "trace", "T1.high", cwd=root).stdout


def test_a_read_only_project_can_be_traced_queried_and_verified(root, tmp_path):
    command("chmod", "-R", "a-w", root, cwd=tmp_path)
    # Root may write anywhere, unless it gives that right up.
    plain = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    before, cached = sorted(root.rglob("*")), os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    for *arguments, said in (
        ("trace", "T1.high", "agrees"),
        ("sql", "FROM claims", "agrees"),
        ("verify", "holds"),
    ):
        assert said in command(*plain, "taebench", *arguments, cwd=root, env=cached).stdout
    assert "is read-only" in command(*plain, "taebench", "rebuild", cwd=root, env=cached, ok=False).stderr
    assert sorted(root.rglob("*")) == before
    command("chmod", "-R", "u+w", root, cwd=tmp_path)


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
    before = (root / MLFLOW_STORE).read_bytes()
    assert "is upgraded" in command("taebench", "rebuild", cwd=root).stderr
    assert (root / "evidence/mlflow.db.backup-1").read_bytes() == before
    assert not verify(root).faults
    assert MlflowClient(uri).get_experiment_by_name("Mine")


@pytest.mark.slow
def test_an_unreadable_store_is_set_aside(root):
    write_text(root / MLFLOW_STORE, damaged := "not a database" * 100)
    assert "built anew" in command("taebench", "rebuild", cwd=root).stderr and not verify(root).faults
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
