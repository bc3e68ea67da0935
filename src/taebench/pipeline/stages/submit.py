"""Stage: run a user's method on each substrate, and score it beside the nulls."""

from dataclasses import replace
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.user_code import LOADING_SECONDS, own_files, packages_of
from taebench.language.cohorts import Cohorts
from taebench.methods.access import Access, MethodError
from taebench.methods.api import Method
from taebench.methods.built_in import built_in_of
from taebench.methods.submissions import SubmissionSettings, clashes, declared_in, unfit_for
from taebench.pipeline.evaluation.controls import record_controls
from taebench.pipeline.evaluation.evaluate import evaluate
from taebench.pipeline.evaluation.inputs import open_bench
from taebench.pipeline.plan import SUBMITTED, Plan
from taebench.pipeline.stage import Stage, calibration_passed, data_folder
from taebench.protocol.evaluator import EvaluationSettings


def submitted(stage: Stage, name: str) -> Method:
    """Return a stand-in for the submission `name`, and add its settings to the stage's recipe.

    Raise a `MethodError` if it does not load, has been renamed, or clashes with a built-in method.
    """
    path = Path(stage.settings(f"submissions.{name}", SubmissionSettings).file)
    patience = stage.settings("evaluation", EvaluationSettings).hang_seconds
    method = declared_in(path, patience or LOADING_SECONDS)
    faults = clashes(method, built_in_of(stage.params_file))
    if method.name != name:
        faults.append(f"it is now named {method.name}, and {stage.params_file} lists it as {name}")
    if faults:
        raise MethodError(f"{path}: {'; '.join(faults)}.")
    return replace(method, details={**method.details, "packages": packages_of(own_files(path))})


def run(profile: str, name: str) -> None:
    """Evaluate the submission `name` on each substrate that it is for, and record its scores or failure."""
    stage = Stage(profile, "score", SUBMITTED, name, modules=[__name__])
    try:
        method, failure = submitted(stage, name), None
    except MethodError as error:
        method, failure = Method(name=name, access=Access(tasks=())), error
        stage.runs_code(own_files(Path(stage.settings(f"submissions.{name}", SubmissionSettings).file)))
    substrates = (plan := Plan(profile)).names("substrates")
    if method.substrate not in (None, *substrates):
        failure = MethodError(f"Method {name} is for {method.substrate}, which is not under `substrates`.")
    elif method.substrate:
        substrates = [method.substrate]
    if method.positive_controls and not failure:
        try:
            record_controls(
                stage, [method], Cohorts.load(stage.input("cohorts")), f"positive-controls.{name}"
            )
        except TaeBenchError as error:
            failure = MethodError(str(error))
    cells = stage.settings("evaluation", EvaluationSettings).cells()
    for substrate in substrates:
        opened = open_bench(profile, substrate)
        own = failure or unfit_for(method, substrate, opened.bench.encodings.vectors.shape[1])
        beside = [
            f for family in plan.families for f in data_folder(profile, "decode", substrate, family).iterdir()
        ]
        folder, inputs = stage.data / substrate, [calibration_passed(profile)]
        evaluate(stage, opened, [method], cells, folder, inputs=inputs, beside=beside, failure=own)
