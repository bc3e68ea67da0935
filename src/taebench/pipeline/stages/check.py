"""Stage: validate all of params.yaml. Every other stage waits for it."""

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_text
from taebench.base.yaml_files import load_yaml, lookup, read_yaml
from taebench.pipeline.parameters import Params, TrainingParams
from taebench.pipeline.plan import SUBMITTED, Plan
from taebench.pipeline.stage import data_folder, params_file
from taebench.substrates.loading import KINDS


def run(profile: str) -> None:
    """Validate the profile's params.yaml, and check that dvc.yaml has a stage for each method family."""
    load_yaml(path := params_file(profile), TrainingParams if profile == "reference" else Params)
    plan = Plan(profile)
    pipeline = path.with_name("dvc.yaml")
    stages = (pipeline.exists() and lookup(read_yaml(pipeline), "stages")) or {}
    for family in plan.families if "score" in stages else ():
        if f"decode-{family}" not in stages:
            raise TaeBenchError(
                f"{pipeline}: has no stage for methods.{family} of {path}. Run `make pipeline`."
            )
    # The file never changes, so that a change to one section reruns only the stages that read it.
    write_text(data_folder(profile, "check") / "passed", "params.yaml is valid\n")
    # Each substrate has a file of its own, so that listing one does not train the others again.
    for name in plan.names(*KINDS):
        write_text(data_folder(profile, "needed") / name, f"{name in plan.needed_by_methods}\n")
    # Stages depend on the folder of submissions, and DVC wants it to exist even if there is none.
    write_text(data_folder(profile, "score", SUBMITTED, "_none"), "")
