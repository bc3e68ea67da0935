"""Stage: fit one group of methods on a subject, commit their answers, then decode and judge them.

Every method that gets a score comes through here. The stage `score` follows, so that DVC keeps the decodes
when only the scoring changes.
"""

from taebench.base.yaml_files import lookup
from taebench.methods.submissions import unfit_for
from taebench.methods.table import FAMILIES
from taebench.pipeline.evaluation.answering import answer
from taebench.pipeline.evaluation.groups import methods_in, modules_behind
from taebench.pipeline.evaluation.item_sets import open_items
from taebench.pipeline.evaluation.subject import Subject
from taebench.pipeline.plan import SOME, SUBMITTED, Plan
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import editors_among
from taebench.protocol.evaluator import EvaluationSettings


def code_lists() -> dict[str, list[str]]:
    """Return the modules behind the stage, for each method family and for any other group."""
    return {"evaluate": [__name__]} | {f"evaluate-{own}": modules_behind(__name__, own) for own in FAMILIES}


def _evaluate(stage: Stage, plan: Plan, subject: str, group: str) -> None:
    name, _, item_set = subject.partition(".")
    methods, failure = methods_in(stage, group)
    if item_set:
        methods = editors_among(methods)
    if not (methods := [own for own in methods if own.substrate in (None, name)]):
        return
    bench, about = open_items(stage, Subject(stage.profile, name), item_set)
    if group.startswith(SUBMITTED):
        failure = failure or unfit_for(methods[0], name, bench.encodings.vectors.shape[1])
    if item_set:
        certified = bench.test.items.certified
        print(
            f"{name} certifies {certified.sum():,} of the {len(certified):,} items of {item_set}.", flush=True
        )
    primary_only = bool(item_set or group == SOME or lookup(plan.document, "contract.primary_only"))
    cells = stage.settings("evaluation", EvaluationSettings).cells(primary_only)
    answer(stage, bench, about, methods, cells, stage.data, failure)


def run(profile: str, subject: str, group: str) -> None:
    """Save the item rows of a group of methods on a subject. `Plan` explains both names."""
    stage = Stage(profile, "decode", subject, group, modules=modules_behind(__name__, group))
    plan = Plan(profile)
    # DVC starts a stage for every combination of the listed names, and not all of them are wanted.
    only = plan.names(f"entries.{group.removeprefix(SUBMITTED)}") if group.startswith(SUBMITTED) else []
    if group in plan.evaluations.get(subject, ()) and (subject in only or not only):
        _evaluate(stage, plan, subject, group)
    stage.note_what_was_read(stage.data)
