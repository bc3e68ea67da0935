"""Stage: validate all of params.yaml. Every other stage waits for it."""

from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_text
from taebench.base.roots import params_file
from taebench.base.yaml_files import load_yaml, lookup, read_yaml
from taebench.methods.table import FAMILIES
from taebench.pipeline.parameters import Params, TrainingParams
from taebench.pipeline.plan import SUBMITTED, Plan
from taebench.pipeline.stage import data_folder
from taebench.pipeline.starter.pin import PIN
from taebench.substrates.loading import KINDS


def _require_its_stages(params: Path, families: list[str]) -> None:
    pipeline = params.with_name("dvc.yaml")
    stages = (pipeline.exists() and lookup(read_yaml(pipeline), "stages")) or {}
    mend = "`taebench repro` writes dvc.yaml again" if PIN.exists() else "Run `make pipeline`"
    if stages and "watch" not in stages:
        raise TaeBenchError(f"{pipeline}: was written by an earlier TAE-Bench. {mend}.")
    for family in FAMILIES if "score" in stages else ():
        has_stage = f"decode-{family}" in stages
        if family in families and not has_stage:
            raise TaeBenchError(f"{pipeline}: has no stage for methods.{family} of {params}. {mend}.")
        if has_stage and family not in families:
            raise TaeBenchError(f"{params}: has no methods.{family}, which {pipeline} runs. {mend}.")


def run(profile: str) -> None:
    """Validate the profile's params.yaml, and check that it has the method families that dvc.yaml runs."""
    load_yaml(path := params_file(profile), TrainingParams if profile == "reference" else Params)
    plan = Plan(profile)
    _require_its_stages(path, plan.families)
    # The file never changes, so that a change to one section reruns only the stages that read it.
    write_text(data_folder(profile, "check") / "passed", "params.yaml is valid\n")
    # Each substrate has a file of its own, so that listing one does not train the others again.
    for name in plan.names(*KINDS):
        write_text(data_folder(profile, "needed") / name, f"{name in plan.needed_by_methods}\n")
    # Stages depend on the folder of submissions, and DVC wants it to exist even if there is none.
    write_text(data_folder(profile, "score", SUBMITTED, "_none"), "")
    for listed in ("positive-controls", "second-tries"):
        write_text(data_folder(profile, listed, "_none"), "")
