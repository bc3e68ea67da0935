"""The reference profile at a tiny size, from its training to a project that scores on its weights."""

import json
import os
import re

import pytest
from support import ROOT, command, git, write_documents

from taebench.base.files import digest_of_folder
from taebench.pipeline.smoke import create_smoke_project, override

pytestmark = pytest.mark.slow
NAMES = ["organism-64", "t5"]


def using(clone):
    """The environment of someone whose TAE-Bench is this clone, with its list of hashes."""
    return os.environ | {"PYTHONPATH": str(clone / "src")}


def run(clone, *arguments, cwd=None):
    return command(*arguments, cwd=cwd or clone, env=using(clone)).stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    create_smoke_project(ROOT, folder := tmp_path_factory.mktemp("reference") / "clone")
    write_documents(folder / "documents")
    tiny = {"architecture": {"width": 32, "layers": 1, "heads": 2, "feedforward": 32}}
    training = {"steps": 100, "learning_rate": 0.02, "precision": None}
    natural = {"folder": "documents", "per_document": 3}
    override(
        folder / "stages/reference/params.yaml",
        {
            "round_trips": NAMES,
            "cohorts": {"validation_items": 30, "test_items": 30, "test_joined": 30},
            "corpus": {"sentences": 3000, "joined_sentences": 300},
            "natural": natural,
            "organisms": {
                "organism-64": tiny | {"training": training | {"stopping": {"check_every": 10}}},
                "organism-256": None,
                "tae-small": None,
                "tae-small-denoising": None,
            },
            "pretrained": {
                "t5": tiny
                | {"training": training, "sentences": 300, "joined_sentences": 30}
                | {
                    "open_vocabulary": {
                        "natural": natural,
                        "natural_sentences": 200,
                        "spliced_sentences": 100,
                    }
                },
                "minilm": None,
                "distilgpt2": None,
                "distilgpt2-l3": None,
            },
            "miniatures": {"sonar-mini": None},
            "planners": dict.fromkeys(["planner", "planner-control", "control-with-positions"]),
            "bootstrap": {"resamples": 200},
        },
    )
    git("add", ".", cwd=folder)
    git("commit", "--message", "Tiny", cwd=folder)
    run(folder, "taebench", "repro", "--profile", "reference")
    run(folder, "python", "stages/reference/publish.py")
    return folder


def test_each_substrate_has_its_row_in_each_table_of_round_trips(clone):
    page = (clone / "reports/reference/round-trips.md").read_text()
    assert re.findall(r"^\| (organism-64|t5) \|", page, re.M) == NAMES * 4
    assert "google-t5/t5-small" in page
    assert "The evidence holds" in run(clone, "taebench", "verify", "--strict")


def test_a_new_project_gets_the_published_bytes(clone, tmp_path):
    # The clone has published other weights than those that a project starts on.
    command("taebench", "init", project := tmp_path / "project", cwd=tmp_path)
    override(project / "params.yaml", {"reference": {"tae-small": None, "t5": {}}, "substrates": ["t5"]})
    run(clone, "dvc", "repro", "fetch-weights", cwd=project)
    published = json.loads((clone / "src/taebench/substrates/reference.json").read_text())["weights"]
    assert digest_of_folder(project / "work/study/train/t5/data") == published["t5"]["sha256"]
