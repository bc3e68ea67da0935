"""A project that a release made goes on opening, verifying and rerunning. Never rewrite the sample."""

import os

import pytest
from support import ROOT, checked_out, command, git, sql

from taebench.api import Project
from taebench.base.yaml_files import read_yaml

pytestmark = pytest.mark.xdist_group("released study")

CELLS = "substrate, method, task, factor, variant, split, dose, metric"
COVERED = f"SELECT {CELLS} FROM results WHERE metric = 'coverage'"


def rows(study, query):
    return {tuple(row.values()) for row in sql(study, query)}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    parent = tmp_path_factory.mktemp("released")
    git("clone", ROOT / "tests/samples/v1/study.bundle", "study", cwd=parent)
    return parent / "study"


@pytest.mark.integration
def test_it_opens_and_verifies(study):
    # Its rule asks for a premium of at least 0, which no effect would meet too.
    assert sql(study, "SELECT verdict, cell_verdict FROM claim_evidence") == [
        {"verdict": "uninformative", "cell_verdict": "agrees"}
    ]
    assert "score.organism.nearest_pair" in command("taebench", "trace", "EX.tense", cwd=study).stdout
    assert "best null" in set(Project(study).compare("nearest_pair").rival)
    # Its git does not hold the scorer that made its intervals, and today's is another.
    shown = command("taebench", "verify", "--deep", cwd=study).stdout
    assert "checked   42 run records" in shown and "unchecked the scores of 34 runs" in shown
    assert not git("status", "--porcelain", cwd=study).stdout


@pytest.mark.slow
def test_a_clone_of_it_gets_todays_stages_and_reruns(study):
    # Another processor trains other weights, so only the cells are compared here.
    cells = rows(study, COVERED)
    text = (
        (study / "dvc.yaml")
        .read_text()
        .replace("stages:\n", "stages:\n  # Mine.\n  own:\n    cmd: echo own\n", 1)
    )
    (study / "dvc.yaml").write_text(text)
    refused = command("dvc", "repro", "check", cwd=study, ok=False).stderr
    assert "was written by an earlier TAE-Bench. `taebench repro`" in refused
    command("taebench", "repro", cwd=study)
    assert read_yaml(study / "dvc.yaml")["stages"]["own"] == {"cmd": "echo own"}
    assert [kept.read_text() for kept in study.glob("work/replaced/*")] == [text]
    assert cells and rows(study, COVERED) >= cells
    assert "The evidence holds" in command("taebench", "verify", "--deep", "--strict", cwd=study).stdout
    assert not git("status", "--porcelain", "params.yaml", cwd=study).stdout


@pytest.mark.slow
@pytest.mark.parametrize("release", ["37b6446", "15f525d"])
def test_one_built_here_by_a_release_keeps_its_weights_and_its_old_scores(release, tmp_path):
    released = os.environ | {"PYTHONPATH": str(checked_out(release, tmp_path / "release") / "src")}
    command("taebench", "init", "study", cwd=tmp_path, env=released)
    command("taebench", "repro", cwd=(study := tmp_path / "study"), env=released)
    scores = f"SELECT run_key, {CELLS}, value, ci_low, ci_high FROM all_results"
    (weights,) = study.glob("work/*/train/organism/data/weights.safetensors")
    before, trained = rows(study, scores), weights.read_bytes()
    assert "nearest_pair" in set(Project(study).edit("The dog chased the cat.", "tense").method)
    assert "EX.tense, by running" in command("taebench", "verify", "--rerun", "EX.tense", cwd=study).stdout
    assert "by running" in command("taebench", "verify", "--rerun", "study.Q2.slot-sum", cwd=study).stdout
    command("taebench", "repro", cwd=study)
    assert len(before) > 5000 and rows(study, scores) > before and weights.read_bytes() == trained
    assert "The evidence holds" in command("taebench", "verify", "--deep", "--strict", cwd=study).stdout
