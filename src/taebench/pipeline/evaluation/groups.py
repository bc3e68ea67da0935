"""The methods that a group's name stands for: a family, all or some built-in ones, or one submission."""

from dataclasses import replace
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.user_code import LOADING_SECONDS, own_files, packages_of
from taebench.methods.access import Access, MethodError
from taebench.methods.api import Method
from taebench.methods.family import MethodNames
from taebench.methods.submissions import SubmissionSettings, clashes, declared_in
from taebench.methods.table import FAMILIES, built_in, built_in_of
from taebench.pipeline.plan import ALL, SOME, SUBMITTED, Plan
from taebench.pipeline.stage import Stage
from taebench.protocol.evaluator import EvaluationSettings


def modules_behind(script: str, group: str = ALL) -> list[str]:
    """Return where the code of a stage on a group starts. A family's depends on no other family."""
    return [script, *([FAMILIES.module_of(group)] if group in FAMILIES else ())]


def _submitted(stage: Stage, name: str) -> tuple[list[Method], MethodError | None]:
    settings = stage.settings(f"submissions.{name}", SubmissionSettings)
    patience, path = stage.settings("evaluation", EvaluationSettings).hang_seconds, Path(settings.file)
    stage.shared = {path, *map(Path, settings.include)}
    stage.runs_code([*own_files(path), *stage.shared])
    try:
        method = declared_in(path, patience or LOADING_SECONDS)
        faults = clashes(method, built_in_of(stage.params_file))
        if method.name != name:
            faults.append(f"it is now named {method.name}, and {stage.params_file} lists it as {name}")
        if method.substrate not in (None, *Plan(stage.profile).names("substrates")):
            faults.append(f"it is for {method.substrate}, which is not under `substrates`")
        if faults:
            raise MethodError(f"{path}: {'; '.join(faults)}.")
    except MethodError as error:
        return [Method(name=name, access=Access(tasks=()))], error
    return [replace(method, details={**method.details, "packages": packages_of(own_files(path))})], None


def methods_in(stage: Stage, group: str) -> tuple[list[Method], MethodError | None]:
    """Return a group's methods, and add their settings to the stage's recipe.

    A submission that does not load, or clashes with a built-in method, gives a stand-in and the error.
    """
    if group.startswith(SUBMITTED):
        return _submitted(stage, group.removeprefix(SUBMITTED))
    known = built_in(stage.settings, [group] if group in FAMILIES else Plan(stage.profile).families)
    wanted = stage.settings("replicates.run", MethodNames).methods if group == SOME else list(known)
    if unknown := [name for name in wanted if name not in known]:
        raise TaeBenchError(f"{stage.params_file}: replicates.run.methods: there is no method {unknown[0]}.")
    return [known[name] for name in wanted], None
