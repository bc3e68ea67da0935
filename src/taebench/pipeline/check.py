"""Stage: validate all of params.yaml. Every other stage waits for it."""

from taebench.files import write_text
from taebench.params import load_params
from taebench.pipeline.catalogue import SUBMITTED
from taebench.pipeline.stage import data_folder, params_file


def run(profile: str) -> None:
    load_params(params_file(profile))
    # Always the same bytes, so that a change to one section reruns only the stages that read it.
    write_text(data_folder(profile, "check") / "passed", "params.yaml is valid\n")
    # Stages depend on the folder around it, which DVC wants to exist even with no submission.
    write_text(data_folder(profile, "score", SUBMITTED, "_none"), "")
