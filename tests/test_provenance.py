"""Records, publishing, verdicts, the register and MLflow, on a small made-up project."""

import json
import os
import shutil
from pathlib import Path

import pytest
from dvc_data.hashfile.build import build
from dvc_data.hashfile.db import HashFileDB
from dvc_objects.fs.local import LocalFileSystem
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.utils.validation import path_not_unique, validate_param_and_metric_name
from support import command, flip_a_byte, git
from toy import CLAIMS, SHELF, commit, edit_claims, publish_all, run_stages, score_run

from taebench.base.errors import TaeBenchError
from taebench.base.files import replacing, sha256_of_json, write_text
from taebench.cli.evidence import query
from taebench.pipeline.mending import repair_locks
from taebench.pipeline.stage import Stage
from taebench.provenance.claims.claim import load_claims
from taebench.provenance.records.published import read_stored
from taebench.provenance.records.record import Record, metric_name
from taebench.provenance.register.verdicts import judge_interval
from taebench.provenance.stores import refresh
from taebench.provenance.tracking.store import store_uri
from taebench.review.checks.verification import verify


@given(st.dictionaries(st.text("abcé"), st.integers(), min_size=1))
def test_a_hash_ignores_key_order_and_notices_a_value(content):
    key = next(iter(content))
    assert sha256_of_json(content) == sha256_of_json(dict(reversed(content.items())))
    assert sha256_of_json(content) != sha256_of_json(content | {key: content[key] + 1})


@given(st.lists(st.text("a./ -=+é\n"), max_size=3), st.lists(st.text("a./ -=+é\n"), max_size=3))
def test_mlflow_accepts_the_name_of_any_measurement(before, after):
    name = metric_name(*before, "rank", *after)
    assert validate_param_and_metric_name(name) and not path_not_unique(name)


def test_a_metric_name_keeps_what_mlflow_allows():
    assert metric_name("rank", "") == "rank"
    assert metric_name("success", "ridge - mean, k=0.5") == "success/ridge minus mean_ k_0.5"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_text(path := tmp_path / "file.txt", "old")
    with pytest.raises(OSError), replacing(path) as draft:
        draft.write_text("half")
        raise OSError("disk full")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("file.txt", "old")]


def test_a_rerun_changes_no_published_byte(root):
    before = {path: path.read_bytes() for path in SHELF.rglob("*.*") if path.is_file()}
    shutil.rmtree("work")
    run_stages()
    assert publish_all().added == 0
    assert {path: path.read_bytes() for path in SHELF.rglob("*.*") if path.is_file()} == before


def test_the_run_key_names_the_recipe_and_the_record_hash_the_result(root):
    first = score_run()
    run_stages(0.5)
    publish_all()
    assert score_run().record.run_key == first.record.run_key
    assert score_run().entry.record_sha256 != first.entry.record_sha256
    write_text(root / "params.yaml", "bootstrap: {seed: 1, resamples: 200}\n")
    run_stages(0.5)
    publish_all()
    assert score_run().record.run_key != first.record.run_key


def test_an_old_record_is_pruned_only_once_git_holds_it_and_nothing_cites_it(root):
    old = score_run()
    run_stages(0.5)
    assert publish_all().pruned == 0
    commit()
    assert publish_all(cited={old.entry.record_sha256}).pruned == 0
    assert publish_all().pruned == 1
    assert not old.folder.exists() and not verify(root).faults


def test_publishing_alone_keeps_the_runs_that_are_not_built_here(root):
    commit()
    shutil.rmtree("work/toy/score")
    assert publish_all() == (2, 0, 0, ["score"])


def test_an_interrupted_publication_is_finished_by_the_next(root):
    commit()
    run_stages(0.5)
    publish_all()
    git("restore", SHELF, cwd=root)
    git("clean", "--force", SHELF / "index", cwd=root)
    assert "not in its index" in verify(root).faults[0]
    publish_all()
    assert score_run().record.metrics == {"rate": 0.5} and not verify(root).faults


@pytest.mark.parametrize(
    "name",
    ["score.*/record.json", "score.*/stamp.json", "score.*/results.parquet", "index.json", "index/sc*"],
)
def test_a_flipped_byte_is_named_and_nothing_builds_on_it(root, name):
    (path,) = SHELF.glob(name)
    flip_a_byte(path)
    assert [fault for fault in verify(root).faults if str(path) in fault] == verify(root).faults != []
    for builder in (publish_all, lambda: refresh(root)):
        with pytest.raises(TaeBenchError, match=path.name):
            builder()


def test_verify_tells_a_changed_output_from_one_that_is_not_here(root):
    flip_a_byte(output := Path("work/toy/cohorts/data/items.txt"))
    assert str(output) in verify(root).faults[0]
    output.unlink()
    findings = verify(root)
    assert not findings.faults and "1 DVC outputs that are not here" in findings.unchecked[0]


def test_verify_names_a_deleted_record_and_a_broken_lineage(root):
    first = Stage("toy", "cohorts", modules=["taebench.base.seeds"])
    write_text(first.data / "items.txt", "other items")
    first.record()
    publish_all()
    assert "no current run made its input" in verify(root).faults[0]
    shutil.rmtree(score_run().folder)
    assert "record.json: missing" in verify(root).faults[0]


@pytest.mark.integration
def test_a_stale_run_is_a_warning_unless_strict(root):
    write_text(root / "params.yaml", "bootstrap: {seed: 1, resamples: 200}\n")
    shown = command("taebench", "verify", cwd=root).stdout
    assert "bootstrap changed" in shown and "claims that rest on those runs: T1.high" in shown
    command("taebench", "verify", "--strict", cwd=root, ok=False)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("method: ridge", "method: rigde", "selects ours rigde order rate, which no run has"),
        ("    scope:", "    cites: [abc]\n    scope:", "cites abc, which is not published"),
        (", within: 0.1", "", "line 14: claims.0.rule.0: a check needs"),
        ("metric: rate", "metric: rat", "selects ours ridge order rat, which no run has"),
        ("substrate: ours", "substrate: oors", "no profile has that substrate"),
        ("method: ridge", "method: das", "the run of das on ours is missing"),
        ("split: vocabulary", "split: vocabulary, study: T1, condition: c", "does not go with `study`"),
        ("version: 1", "version: 2", "format version 2 is newer"),
    ],
)
def test_verify_names_a_faulty_claim(root, old, new, fault):
    edit_claims(old, new)
    assert fault in verify(root).faults[0]


@pytest.mark.parametrize("kept_in", ["the shelf", "git", "nothing"])
def test_a_claim_on_a_substrate_that_was_replaced_is_not_judged_and_says_why(root, kept_in):
    # Where no trace of the old name is left, only a name that is not close to it rules out a misspelling.
    other, params = "t5" if kept_in == "nothing" else "hours", (root / "params.yaml").read_text()
    if kept_in == "git":
        write_text(root / "params.yaml", f"{params}substrates: [ours]\n")
        git("add", "params.yaml", cwd=root)
    if kept_in != "the shelf":
        commit()
    write_text(root / "params.yaml", f"{params}substrates: [{other}]\n")
    run_stages(substrate=other)
    assert publish_all().pruned == (kept_in != "the shelf")
    found = verify(root)
    assert not found.faults and query("SELECT verdict FROM claims").rows == [("not_run",)]
    assert (
        "T1.high: no current run has ours ridge order rate, since nothing runs on ours" in found.unchecked[-1]
    )
    edit_claims("substrate: ours", f"substrate: {other}{other[-1]}")
    assert f"no profile has that substrate. Close: {other}" in verify(root).faults[0]


def test_a_claim_on_a_method_that_was_dropped_or_is_not_entered_yet_waits(root):
    edit_claims("metric: rate", "metric: rate, phase: final")
    assert not verify(root).faults
    edit_claims("", "")
    run_stages(method="das")
    publish_all()
    assert not (found := verify(root)).faults and "T1.high: no current run has" in found.unchecked[-1]


@pytest.mark.parametrize(("files", "checkpoint", "faults"), [(0, "same", 0), (1, "same", 1), (0, "other", 2)])
def test_a_stage_may_have_made_no_record_only_if_its_data_is_the_published(root, files, checkpoint, faults):
    data = build(HashFileDB(LocalFileSystem(), "cache"), "work/toy/cohorts/data", LocalFileSystem(), "md5")[
        2
    ].oid
    outs = [
        {"path": "work/toy/cohorts/data", "md5": data if checkpoint == "same" else "1.dir"},
        {"path": "work/toy/cohorts/records", "md5": "0.dir", "nfiles": files},
    ]
    write_text(root / "dvc.lock", json.dumps({"stages": {"one": {"cmd": "anything", "outs": outs}}}))
    assert sum("made another" in fault for fault in verify(root).faults) == faults


def test_a_claim_id_is_used_once(root):
    write_text(root / "evidence/claims/T2.yaml", CLAIMS)
    with pytest.raises(TaeBenchError, match=r"T2\.yaml.*T1\.high is already used"):
        load_claims(root)


def test_a_newer_record_is_refused(root):
    record = json.loads((score_run().folder / "record.json").read_text())
    write_text(path := root / "newer.json", json.dumps(record | {"version": 3}))
    with pytest.raises(TaeBenchError, match="version 3 is newer"):
        read_stored(path, Record)


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [(0.5, 0.7, "agrees"), (0.4, 0.6, "inconclusive"), (0.1, 0.4, "differs"), (0.8, 0.9, "differs")],
)
def test_a_verdict_needs_the_whole_interval(low, high, verdict):
    assert judge_interval(low, high, {"at_least": 0.5, "at_most": 0.7, "includes": None}) == verdict


def test_the_register_follows_the_claims_and_the_records(root):
    def verdict():
        return query("SELECT verdict, reason FROM claims").rows[0]

    def run_ids():
        return dict(query("SELECT name, mlflow_run_id FROM runs WHERE is_current").rows)

    assert verdict()[0] == "agrees"
    first = run_ids()
    edit_claims("substrate: ours", "substrate: sonar")
    assert verdict()[0] == "not_run" and "since nothing runs on sonar. Run `make toy`" in verdict()[1]
    edit_claims("method: ridge", "method: das")
    assert verdict() == ("not_run", "no current run has ours das order rate; run `make toy`")
    edit_claims("", "")
    run_stages(0.5)
    publish_all()
    assert verdict() == (
        "differs",
        "ours ridge order rate is 0.500 [0.480, 0.520]; the rule asks for at least 0.75 and at most 0.95",
    )
    assert query("SELECT value FROM results").rows == [(0.5,)]
    assert query("SELECT value, is_current FROM all_results ORDER BY 1").rows == [(0.5, True), (0.8, False)]
    assert run_ids()["cohorts"] == first["cohorts"] and run_ids()["score"] != first["score"]


@pytest.mark.integration
def test_mlflow_mirrors_a_run_also_after_a_deletion_and_a_move(root, tmp_path):
    def check(folder):
        refresh(folder)
        ((run_id, run_key, sha256),) = query("SELECT mlflow_run_id, run_key, sha256 FROM claim_evidence").rows
        client = MlflowClient(store_uri(folder / "evidence/mlflow.db"))
        run = client.get_run(run_id)
        assert run.info.lifecycle_stage == "active" and run.data.metrics["rate"] == 0.8
        assert (run.data.params["declared.decoder_queries"], run.data.params["used.decoder_queries"]) == (
            "5",
            "3",
        )
        assert [run.data.tags[key] for key in ("run_key", "claims", "sha256.results.parquet")] == [
            run_key,
            "T1.high",
            sha256,
        ]
        assert [used.dataset.name for used in run.inputs.dataset_inputs] == [
            "work/toy/cohorts/data/items.txt"
        ]
        assert "results.parquet" in {file.path for file in client.list_artifacts(run_id)}
        assert len(client.search_runs([run.info.experiment_id])) == 1
        assert client.get_experiment(run.info.experiment_id).name == "TAE-Bench T1 A toy"
        assert not verify(folder).faults
        return client, run

    client, run = check(root)
    client.delete_experiment(run.info.experiment_id)
    refresh(root, force=True)
    _, run = check(root)
    os.chdir(moved := root.rename(tmp_path / "déplacé ici"))
    assert check(moved)[1].info.run_id == run.info.run_id


@pytest.mark.integration
def test_sql_cannot_write_and_its_output_stays_data(root):
    for statement in (
        "DELETE FROM stored.runs",
        "COPY claims TO 'out.csv'",
        "SET enable_external_access = true",
        "ATTACH 'x.db'",
    ):
        with pytest.raises(TaeBenchError):
            query(statement)
    select = "SELECT statement, 'nan'::DOUBLE AS x, 1.5 AS x FROM claims"
    statement = "=It's <b>high</b>; [red]100%"
    shown = {
        name: command("taebench", "sql", select, "--format", name, cwd=root / "evidence").stdout
        for name in ("table", "csv", "json")
    }
    assert statement in shown["table"] and f"'{statement}" in shown["csv"]
    assert json.loads(shown["json"]) == [{"statement": statement, "x": None, "x_1": 1.5}]


def test_what_a_kill_leaves_behind_is_mended(root, capsys):
    write_text(root / "dvc.lock", good := "schema: '2.0'\nstages: {}\n")
    git("add", "dvc.lock", cwd=root)
    commit()
    write_text(root / ".dvc/tmp/rwlock", '{"write": {')
    write_text(root / "dvc.lock", cut := "schema: '2.0'\nstages:\n  cohorts:\n")
    repair_locks(root)
    assert (root / "dvc.lock").read_text() == good and (root / ".dvc/invalid-dvc.lock").read_text() == cut
    assert not (root / ".dvc/tmp/rwlock").exists()
    assert len(capsys.readouterr().out.splitlines()) == 1
    repair_locks(root)
    assert not capsys.readouterr().out


def test_a_run_key_that_is_not_its_recipes_hash_is_refused(root):
    path = Path("work/toy/score/records/score/record.json")
    write_text(path, path.read_text().replace('"resamples": 200', '"resamples": 201'))
    with pytest.raises(TaeBenchError, match="its run_key is not the hash of its recipe"):
        publish_all()


def test_a_final_run_is_never_pruned_and_keeps_its_contract(root):
    for number, value in ((1, 0.6), (2, 0.7)):
        write_text(
            root / "params.yaml", f"bootstrap: {{seed: 0, resamples: 200}}\ncontract: {{version: {number}}}\n"
        )
        run_stages(value)
        publish_all()
        commit()
    publish_all()
    assert query("SELECT contract, value, is_current FROM all_results ORDER BY 1").rows == [
        (1, 0.6, False),
        (2, 0.7, True),
    ]
