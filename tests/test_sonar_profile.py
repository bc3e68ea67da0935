"""The sonar profile's own stages under real DVC, on a miniature that the stock card names point to."""

import json

import pandas as pd
import pytest
from support import ROOT, command, sql, write_documents

from taebench.base.yaml_files import read_yaml
from taebench.pipeline.smoke import create_smoke_project, override
from taebench.protocol.tasks import TASKS
from taebench.studies.table import STUDIES

pytestmark = [pytest.mark.xdist_group("sonar"), pytest.mark.slow]


@pytest.fixture(scope="module")
def project(miniature, tmp_path_factory):
    create_smoke_project(ROOT, folder := tmp_path_factory.mktemp("sonar") / "project")
    params, smoke = folder / "stages/sonar/params.yaml", read_yaml(ROOT / "stages/smoke.yaml")
    stock = read_yaml(params)
    planner = stock["planners"]["sonar-planner"]
    planner |= {
        "space": "sonar-mini",
        "layer": 1,
        "prompts": 200,
        "training": planner["training"] | {"steps": 5},
    }
    plan = {"agent": "dog", "verb": "chase", "patient": "cat", "polarity": "positive", "tense": "past"}
    pd.DataFrame([plan | {"number": "singular", "vector": [0.0] * 128}]).to_parquet(folder / "plans.parquet")
    write_documents(folder / "documents")
    override(
        params,
        {
            key: smoke[key]
            for key in ("cohorts", "corpus", "evaluation", "bootstrap", "methods", "calibration")
        }
        | {
            "substrates": ["sonar-mini"],
            "natural_substrates": ["sonar-mini"],
            "second_tries": [],
            "positive_controls": [],
            "natural": {"folder": "documents", "per_document": 3},
            "sonar": {"sonar": None, "sonar-mini": {"decoding": {"beam_size": 1, "max_tokens": 20}}},
            "planners": dict.fromkeys(stock["planners"]) | {"planner": planner},
            "brought_planners": {"theirs": {"space": "sonar-mini", "file": "plans.parquet"}},
        },
    )
    override(params, {"evaluation": {"refit_draws": 1, "splits": ["vocabulary"], "doses": [1]}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRSEQ2_USER_ASSET_DIR", str(miniature))
        command("taebench", "repro", "--profile", "sonar", cwd=folder)
    return folder


def test_every_task_and_study_ran(project):
    tasks = sql(
        project, "SELECT DISTINCT task FROM results WHERE substrate = 'sonar-mini' AND metric = 'coverage'"
    )
    assert {row["task"] for row in tasks} == set(TASKS)
    studies = sql(
        project, "SELECT DISTINCT study_id FROM measurements WHERE rung <> 'L1' AND status = 'measured'"
    )
    # RT belongs to the reference profile.
    assert {row["study_id"] for row in studies} == set(STUDIES) - {"RT"}
    assert sql(
        project, "FROM results WHERE task = 'I2' AND metric = 'premium' AND status = 'measured' LIMIT 1"
    )
    assert (project / "reports/sonar/figures/figure2-sonar-mini.png").exists()
    assert "The evidence holds" in command("taebench", "verify", "--strict", cwd=project).stdout


def test_every_run_is_an_analogue_and_names_its_weights_and_search(project):
    runs = sql(project, "SELECT relation, details FROM runs WHERE substrate = 'sonar-mini'")
    assert len(runs) > 40 and {run["relation"] for run in runs} == {"analogue"}
    for details in (json.loads(run["details"]) for run in runs):
        assert set(details["sha256"]) == {"encoder", "decoder", "tokenizer"}
        assert details["decoding"]["search"] == "greedy"
    assert not sql(project, "FROM claims WHERE verdict IN ('reproduced', 'contradicted')")
    assert "an analogue" in (project / "reports/sonar/table2.md").read_text()


def test_no_natural_sentence_is_committed(project):
    sentence = pd.read_parquet(project / "work/sonar/natural-items/data/items.parquet").source_text.iloc[-1]
    tables = [
        path
        for kind in ("natural-*", "study.S0[347]*")
        for path in project.glob(f"evidence/runs/sonar/{kind}/*.parquet")
    ]
    assert len(tables) == 7 and not any(sentence in pd.read_parquet(path).to_csv() for path in tables)
