"""Stage: run the final comparison of every method on one substrate, under the frozen contract."""

from pathlib import Path

from taebench.methods.built_in import built_in
from taebench.pipeline.contracts.terms import require_contract, require_registered
from taebench.pipeline.evaluation.evaluate import evaluate
from taebench.pipeline.evaluation.inputs import open_bench
from taebench.pipeline.plan import Plan
from taebench.pipeline.stage import Stage, calibration_passed, data_folder, emptied
from taebench.pipeline.stages import certify, encode
from taebench.protocol.contract_settings import ContractSettings
from taebench.protocol.evaluator import EvaluationSettings
from taebench.substrates.loading import load_substrate

# The default profile's controls check the same scorers.
CALIBRATED = calibration_passed("default")


def run(profile: str, name: str) -> None:
    """Score every built-in method on the substrate `name`, if the contract admits the run."""
    contract = require_contract(Path(), profile)
    require_registered(Path(), contract, name, load_substrate(data_folder(profile, "train", name)))
    stage = Stage(profile, "score", name, modules=[__name__])
    encode.run(profile, name)
    certify.run(profile, name)
    primary_only = stage.settings("contract", ContractSettings).primary_only
    cells = stage.settings("evaluation", EvaluationSettings).cells(primary_only)
    methods, folder = (
        list(built_in(stage.settings, Plan(profile).families).values()),
        emptied(profile, "decode", name, "all"),
    )
    evaluate(stage, open_bench(profile, name), methods, cells, folder, inputs=[CALIBRATED])
