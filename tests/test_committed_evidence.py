"""What a reviewer does with a clone in which nothing has been trained."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import duckdb
import psutil
import pytest
from support import ROOT, command, flip_a_byte

from taebench.files import digest_of_file
from taebench.methods.access import TASKS

VIEWS = {
    "claims": """claim_id study_id section statement reported_value reported_low reported_high
        reported_substrate verdict reason""",
    "claim_evidence": """claim_id study_id run_key mlflow_run_id substrate relation value ci_low ci_high
        verdict path sha256""",
    "runs": """run_key record_sha256 mlflow_run_id profile phase is_current stage substrate method
        declared_access used_access git_commit dirty stale""",
    "artifacts": "run_key role path sha256 dvc_md5",
    "results": """run_key phase substrate rung task factor method variant kind split dose metric value ci_low
        ci_high n_items n_certified status""",
    "edit_items": """run_key substrate factor method variant kind split dose item_id family certified
        target_success preserved success oracle_success energy_ratio source_text target_text native_decode
        oracle_decode decoded_text""",
}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("runs", "claims", "audit"):
        shutil.copytree(ROOT / "evidence" / name, folder / "evidence" / name)
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(ROOT / name, folder)
    command("taebench", "sql", "SELECT 1", cwd=folder)
    return folder


@pytest.fixture
def sql(clone):
    with duckdb.connect(clone / "evidence/register.duckdb", read_only=True) as register:
        yield lambda query: register.execute(query).fetchall()


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_has_its_promised_columns_and_some_rows(sql, view):
    assert len(sql(f"SELECT {', '.join(VIEWS[view].split())} FROM {view} LIMIT 1")) == 1


def test_a_study_is_traced_to_mlflow_runs_and_true_hashes(clone, sql):
    shown = command("taebench", "trace", "b2", cwd=clone).stdout
    rows = sql(
        "SELECT DISTINCT claim_id, mlflow_run_id, path, sha256 FROM claim_evidence WHERE study_id = 'B2'"
    )
    assert len(rows) > 10 and "train.organism-64" in shown
    for row in rows:
        assert all(value in shown for value in row)
        assert digest_of_file(clone / row[2]) == row[3]
    assert rows[0][0] in command("taebench", "trace", rows[0][1][:8], cwd=clone).stdout
    assert "B2.tense" in command("taebench", "trace", "B2.tens", cwd=clone, ok=False).stderr


def test_every_claim_is_judged_on_an_analogue(sql):
    assert {verdict for (verdict,) in sql("SELECT verdict FROM claims")} <= {
        "agrees",
        "differs",
        "inconclusive",
    }
    assert sql("SELECT DISTINCT relation FROM claim_evidence") == [("analogue",)]


def test_every_primary_fraction_follows_from_the_item_rows(sql):
    compared = sql("""
        WITH recomputed AS (
            SELECT run_key, factor, variant, count_if(success) / count_if(oracle_success) AS fraction,
                count(*) AS n
            FROM edit_items WHERE certified GROUP BY ALL)
        SELECT value, fraction, n_certified, n
        FROM results LEFT JOIN recomputed USING (run_key, factor, variant)
        WHERE task = 'I2' AND split = 'vocabulary' AND dose = 1 AND metric = 'fraction_of_ceiling'
            AND status = 'measured'""")
    assert len(compared) > 700
    assert all(
        value == pytest.approx(fraction, abs=1e-12) and n == count for value, fraction, n, count in compared
    )


def test_every_edit_of_a_method_or_null_has_its_dose(sql):
    ((error, unmeasured),) = sql(
        "SELECT max(abs(energy_ratio - dose)), count_if(energy_ratio IS NULL) FROM edit_items"
        " WHERE kind IN ('method', 'null')"
    )
    assert error < 1e-5 and unmeasured == 0


def test_coverage_on_the_vocabulary_split(sql):
    worst = dict(
        sql("""SELECT substrate, min(value) FROM results
               WHERE task = 'I2' AND split = 'vocabulary' AND metric = 'coverage' GROUP BY 1""")
    )
    assert min(worst["organism-64"], worst["organism-256"]) >= 0.95 and worst["minilm"] >= 0.75


@pytest.mark.parametrize("substrate", ["organism-64", "organism-256", "minilm"])
def test_every_declared_task_is_measured_beside_a_baseline(sql, substrate):
    measured = sql(f"""SELECT DISTINCT method, task, kind FROM results
        WHERE substrate = '{substrate}' AND status = 'measured' AND metric <> 'coverage'""")
    declared = sql(
        f"SELECT method, declared_access FROM runs"
        f" WHERE substrate = '{substrate}' AND is_current AND method <> ''"
    )
    assert {(method, task) for method, access in declared for task in json.loads(access)["tasks"]} <= {
        row[:2] for row in measured
    }
    for kinds in (("method",), ("baseline", "null")):
        assert {task for _, task, kind in measured if kind in kinds} == set(TASKS)


def test_every_score_has_an_interval_around_it(sql):
    assert sql(
        "SELECT count(*) FROM results"
        " WHERE status = 'measured' AND (value BETWEEN ci_low AND ci_high) IS NOT TRUE"
    ) == [(0,)]


def test_the_records_fit_their_budget_and_l1_is_in_no_headline_table():
    assert sum(path.stat().st_size for path in (ROOT / "evidence/runs").rglob("*")) < 30e6
    for name in ("table2.md", "table2-prime.md"):
        assert set(re.findall(r"^## .* \((L\d).*\)$", (ROOT / "reports" / name).read_text(), re.M)) == {
            "L2",
            "L3",
        }


def test_the_queries_in_the_docs_run(sql):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/evidence.md").read_text(), re.S)
    assert len(queries) >= 3 and all(sql(query) for query in queries)


def test_the_ui_serves_the_same_runs(clone):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "--port" in command("taebench", "ui", "--port", port, cwd=clone, ok=False).stderr
    query = "SELECT mlflow_run_id, run_key FROM claim_evidence LIMIT 1"
    (expected,) = json.loads(command("taebench", "sql", query, "--format", "json", cwd=clone).stdout)
    url = f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/get?run_id={expected['mlflow_run_id']}"
    with subprocess.Popen(
        [Path(sys.executable).with_name("taebench"), "ui", "--port", port], cwd=clone
    ) as server:
        try:
            for _ in range(240):
                try:
                    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
                        tags = json.load(response)["run"]["data"]["tags"]
                    break
                except OSError:
                    time.sleep(0.5)
        finally:
            for process in (*psutil.Process(server.pid).children(recursive=True), server):
                process.kill()
    assert {"key": "run_key", "value": expected["run_key"]} in tags


def test_verify_passes_until_one_byte_is_flipped(clone):
    assert "The evidence holds" in command("taebench", "verify", cwd=clone).stdout
    path = next(clone.glob("evidence/runs/default/score.minilm.ridge.*/edits.parquet"))
    flip_a_byte(path)
    shown = command("taebench", "verify", cwd=clone, ok=False).stdout
    flip_a_byte(path)
    assert path.relative_to(clone).as_posix() in shown


def test_the_command_starts_without_heavy_imports():
    script = "import sys, taebench.cli.main; print({'torch', 'spacy', 'mlflow', 'pandas'} & set(sys.modules))"
    assert command("python", "-c", script, cwd=ROOT).stdout == "set()\n"
