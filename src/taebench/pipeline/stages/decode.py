"""Stage: fit one method family on a substrate, commit its answers, then decode and judge them."""

from taebench.methods.built_in import built_in
from taebench.methods.table import FAMILIES
from taebench.pipeline.evaluation.answering import answer
from taebench.pipeline.evaluation.inputs import open_bench
from taebench.pipeline.stage import Stage
from taebench.protocol.evaluator import EvaluationSettings


def code_lists() -> dict[str, list[str]]:
    """Return the modules behind each method family's stage, which depends on no other method family."""
    return {f"decode-{name}": [__name__, FAMILIES.module_of(name)] for name in FAMILIES}


def run(profile: str, name: str, family: str) -> None:
    """Save the item rows of one method family on the substrate `name`."""
    stage = Stage(profile, "decode", name, family, modules=code_lists()[f"decode-{family}"])
    methods = list(built_in(stage.settings, [family]).values())
    cells = stage.settings("evaluation", EvaluationSettings).cells()
    answer(stage, open_bench(profile, name), methods, cells, stage.data)
