"""Stage: the final comparison on one substrate. Every method, under the frozen contract."""

from pathlib import Path

from taebench.methods.built_in import built_in
from taebench.pipeline import certify, encode
from taebench.pipeline.contract import require_contract, require_registered
from taebench.pipeline.decode import decode_methods
from taebench.pipeline.scoring import score_methods
from taebench.pipeline.stage import Stage, data_folder
from taebench.protocol.contract_settings import ContractSettings
from taebench.substrates.loading import load_substrate

# The default profile's controls check the same scorers.
CALIBRATED = data_folder("default", "calibrate") / "passed"


def run(profile: str, name: str) -> None:
    contract = require_contract(Path(), profile)
    require_registered(Path(), contract, name, load_substrate(data_folder(profile, "train", name)))
    encode.run(profile, name)
    certify.run(profile, name)
    stage = Stage(profile, "decode", name, "all", modules=[__name__])
    primary_only = stage.settings("contract", ContractSettings).primary_only
    decode_methods(stage, name, list(built_in(stage.settings).values()), primary_only=primary_only)
    score_methods(Stage(profile, "score", name, modules=[__name__]), stage.data.iterdir(), [CALIBRATED])
