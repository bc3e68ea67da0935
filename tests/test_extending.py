"""docs/extending.md, followed in a smoke project: five new files, and no change to any other source file."""

import os

import pytest
from manual import blocks, follow
from support import ROOT, command, git, sql

from taebench.base.files import write_text
from taebench.base.yaml_files import read_yaml
from taebench.pipeline.smoke import create_smoke_project

pytestmark = pytest.mark.integration


def inside(project):
    return os.environ | {"PYTHONPATH": str(project / "src")}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    create_smoke_project(ROOT, folder := tmp_path_factory.mktemp("extended") / "project")
    for block in blocks("docs/extending.md"):
        follow(block, folder)
    done = command("python", "stages/check.py", "smoke", cwd=folder, env=inside(folder), ok=False)
    assert "has no stage for methods.guessers" in done.stderr
    command("python", "-m", "taebench.pipeline.definition", cwd=folder, env=inside(folder))
    return folder


def test_each_is_one_new_file_and_gets_its_stage(project):
    changes = git("status", "--porcelain", "src", cwd=project).stdout.splitlines()
    assert len(changes) == 5 and all(line.startswith("??") for line in changes)
    assert {"train-letters", "decode-guessers", "study-X1"} <= set(read_yaml(project / "dvc.yaml")["stages"])
    assert "decode-guessers" not in read_yaml(project / "stages/full/dvc.yaml")["stages"]


@pytest.mark.slow
def test_they_work_together_from_the_cohort_to_the_scores(project):
    stages = ["cohorts", "train letters", "encode letters", "certify letters", "decode letters guessers"]
    stages += ["decode letters ridge", "study X1 letters"]
    program = f"""
import pandas as pd
from taebench.pipeline.launch import run_stage
from taebench.protocol.scoring import count_by_family, score
from taebench.protocol.uncertainty import BootstrapSettings

for script, *arguments in map(str.split, {stages}):
    run_stage(script, "smoke", *arguments)
rows = pd.read_parquet("work/smoke/decode/letters/guessers/data/constant_guess/T1.parquet")
found = score(count_by_family({{"T1": rows}}, {{}}), "method", [], BootstrapSettings(seed=0, resamples=200))
items = pd.read_parquet("work/smoke/cohorts/data/items.parquet").set_index("item_id")
right = (items.lead_in[rows.item_id[rows.split == "vocabulary"]] == "").mean()
assert 0.8 < right < 1 and found.query("split == 'vocabulary' and metric == 'accuracy'").value.item() == right
edited = pd.read_parquet("work/smoke/decode/letters/ridge/data/ridge/I2.parquet").query("factor == 'doer'")
assert edited.oracle_success.all() and set(items.agent[edited.item_id]) == {{"cat", "dog"}}
print(pd.read_parquet("work/smoke/study/X1/records/study.X1.letters/measurements.parquet").value.item())
"""
    assert command("python", "-c", program, cwd=project, env=inside(project)).stdout == "1.0\n"


def test_two_files_cannot_share_a_name(project):
    write_text(twin := project / "src/taebench/studies/word_twin.py", blocks("docs/extending.md")[-1].text)
    done = command("python", "stages/list_code.py", "smoke", cwd=project, env=inside(project), ok=False)
    twin.unlink()
    assert "twin.py: taebench.studies.word_for_word already defines X1" in done.stderr


@pytest.mark.slow
def test_the_whole_pipeline_scores_and_reports_them(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(project / "src"))
    command("taebench", "repro", cwd=project)
    cells = "FROM results WHERE substrate = 'letters' AND status = 'measured' AND split = 'vocabulary' AND"
    assert {
        row["value"]
        for row in sql(
            project, f"{cells} method = 'oracle' AND factor = 'doer' AND dose = 1 AND metric = 'success'"
        )
    } == {1}
    assert sql(project, f"{cells} method = 'constant_guess' AND task = 'T1' AND metric = 'accuracy'")
    assert sql(project, "SELECT value FROM measurements WHERE study_id = 'X1'") == [{"value": 1}]
    assert "Guess: T1" in (project / "reports/table2.md").read_text()
    assert "### T1: accuracy" in (project / "reports/tasks.md").read_text()
    assert "doer" in (project / "reports/table2-prime.md").read_text()
    assert "T1" in command("taebench", "compare", "constant_guess", cwd=project).stdout
    assert "The evidence holds" in command("taebench", "verify", "--deep", "--strict", cwd=project).stdout
