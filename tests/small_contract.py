"""A publisher with a small contract of its own, on the published organism."""

from contextlib import chdir
from pathlib import Path

from ruamel.yaml import YAML
from support import ROOT

from taebench.base.files import write_json
from taebench.base.yaml_files import read_yaml
from taebench.pipeline.contracts.freezing import freeze
from taebench.pipeline.contracts.reference_cases import reference_cases
from taebench.pipeline.contracts.terms import terms_of
from taebench.pipeline.launch import run_stage
from taebench.pipeline.renewing import renew_pipeline
from taebench.provenance.records.contracts import Checkpoints, Contract, checkpoints_file, contract_file

NUMBER, SUBSTRATE = 9, "organism-64"
PENALTIES = [0.001, 0.1]
_DEFAULT = read_yaml(ROOT / "params.yaml")
PARAMETERS = {
    "version": 2,
    "profile": "final",
    "contract": {
        "version": NUMBER,
        "primary_only": True,
        "decoding": {"search": "greedy", "precision": "float32"},
        "half_width": 0.5,
    },
    "substrates": [SUBSTRATE],
    "reference": {SUBSTRATE: {}},
    "cohorts": {"seed": 0, "fitting_items": 200, "validation_items": 30, "test_items": 60, "test_joined": 30},
    "corpus": {"seed": 0, "sentences": 10000, "joined_sentences": 500},
    "evaluation": {"seed": 0, "refit_draws": 1},
    "bootstrap": {"seed": 0, "resamples": 200},
    "methods": {
        "baselines": {"null_draws": 1, "reference_queries": 100000},
        "probes": {"compute_seconds": 600, "steps": 5, "penalties": [1.0], "mlp_width": 16, "query_rank": 2},
        "ridge": {"compute_seconds": 600, "penalties": PENALTIES, "ranks": []},
    },
    "authored": _DEFAULT["authored"],
    "calibration": _DEFAULT["calibration"],
}


def publish_contract(root: Path) -> Path:
    """Freeze the contract in `root`, with no pilot to justify it, and publish its final runs."""
    (root / "stages/final").mkdir(parents=True)
    YAML().dump(PARAMETERS, root / "stages/final/params.yaml")
    (root / "weights").symlink_to(ROOT / "weights")
    terms = terms_of(root, "final") | {"cases": dict(reference_cases())}
    draft = Contract(number=NUMBER, terms=terms, justification={"unjustified": []}, sha256="")
    write_json(root / contract_file(NUMBER), draft.model_dump() | {"sha256": draft.true_hash})
    write_json(
        root / checkpoints_file(NUMBER),
        Checkpoints(contract_sha256=draft.true_hash, checkpoints=[]).model_dump(),
    )
    with chdir(root):
        renew_pipeline(Path(), "final")
        run_stage("train", "final", SUBSTRATE)
        list(freeze(Path(), "final"))
        evaluations = (f"evaluate {SUBSTRATE} {family}" for family in PARAMETERS["methods"])
        stages = [
            "cohorts",
            f"encode {SUBSTRATE}",
            f"certify {SUBSTRATE}",
            *evaluations,
            f"score {SUBSTRATE}",
            "publish",
        ]
        for script, *arguments in map(str.split, stages):
            run_stage(script, "final", *arguments)
    return root
