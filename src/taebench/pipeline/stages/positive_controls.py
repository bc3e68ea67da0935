"""Stage: run one method family on its positive controls. A failure is shown beside the method's scores."""

from pathlib import Path

from taebench.language.cohorts import Cohorts
from taebench.methods.built_in import built_in
from taebench.methods.table import FAMILIES
from taebench.pipeline.contracts.terms import require_contract
from taebench.pipeline.evaluation.controls import record_controls
from taebench.pipeline.stage import Stage


def code_lists() -> dict[str, list[str]]:
    """Return the modules behind each method family's stage, which depends on no other method family."""
    return {f"positive-controls-{name}": [__name__, FAMILIES.module_of(name)] for name in FAMILIES}


def run(profile: str, family: str) -> None:
    """Record the outcome of every cell that decides whether the family's methods pass their controls."""
    stage = Stage(profile, "positive-controls", family, modules=code_lists()[f"positive-controls-{family}"])
    if stage.is_final:
        require_contract(Path(), profile)
    methods = list(built_in(stage.settings, [family]).values())
    record_controls(stage, methods, Cohorts.load(stage.input("cohorts")))
