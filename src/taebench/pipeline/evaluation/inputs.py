"""Load a substrate with its cohorts, encodings and certified items, from the stages that made them."""

from pathlib import Path
from typing import Any

from taebench.base.errors import TaeBenchError
from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts
from taebench.pipeline.evaluation.answering import Opened
from taebench.pipeline.stage import data_folder
from taebench.protocol.bench import Bench
from taebench.protocol.encodings import Encodings
from taebench.substrates.loading import Loaded, load_substrate


def about_substrate(name: str, substrate: Loaded, inputs: list[Path]) -> dict[str, Any]:
    """Return the fields that each record of an evaluation on a substrate gets."""
    return {
        "substrate": name,
        "rung": substrate.config["rung"],
        "details": substrate.details,
        "inputs": inputs,
    }


def open_bench(profile: str, name: str, root: Path = Path()) -> Opened:
    """Load the inputs of an evaluation on the substrate `name`, or raise an error if any is not built."""
    origins = (("train", name), ("cohorts",), ("encode", name), ("certify", name))
    checkpoint, cohorts, encodings, test = inputs = [root / data_folder(profile, *own) for own in origins]
    if missing := [folder for folder in inputs if not folder.is_dir()]:
        raise TaeBenchError(f"{missing[0]}: not built yet. Run `taebench repro`, or `dvc pull`.")
    substrate, items = load_substrate(checkpoint), Cohorts.load(cohorts)
    omits, certifier = tuple(substrate.config.get("omits", ())), Certifier()
    return Opened(
        Bench(substrate, items, Encodings.load(encodings), Cohorts.load(test), certifier, omits),
        about_substrate(name, substrate, inputs),
    )
