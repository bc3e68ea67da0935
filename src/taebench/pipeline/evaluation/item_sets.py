"""Open a subject's item set: the cohort, natural pairs, or a user's sentences or factor."""

from pathlib import Path
from typing import Any

from taebench.base.seeds import stable_int
from taebench.base.tables import read_table
from taebench.language.factors import FACTORS
from taebench.language.natural.items import DIRECTIONS
from taebench.language.own_cohorts import SentencesSettings
from taebench.pipeline.evaluation.subject import Subject
from taebench.pipeline.plan import NATURAL_SETS, OWN
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import Bench, judged_bench, with_items
from taebench.protocol.own_factors.factor import Judge, files_behind, judge_from, listed_factor

# Of the natural documents for fitting, one in so many is for validation.
_VALIDATION_EVERY = 8
_PAIRS_OF_EACH_OTHER_FACTOR = 100


def _natural(subject: Subject, factor: str) -> Bench:
    items = subject.items
    held_out = items.family.map(lambda own: stable_int("validation", own) % _VALIDATION_EVERY == 0)
    items = items.assign(
        role=items.role.mask(held_out & (items.role == "fitting"), "validation"),
        target_value=items.factor.map({name: values[1] for name, values in DIRECTIONS.items()}),
        factor="natural_" + items.factor,
    )
    others = items[(items.factor != factor) & (items.role == "fitting")]
    return judged_bench(subject.substrate, items[items.factor == factor], Judge(), others)


def _own(stage: Stage, subject: Subject, name: str) -> Bench:
    items = read_table(subject.input("sentences", name) / "items.parquet")
    if not (settings := stage.settings(f"sentences.{name}", SentencesSettings)).is_factor:
        return with_items(subject.require_bench(), items)
    factor = listed_factor(name, settings)
    stage.runs_code(files_behind(factor, Path(settings.file)))
    fitting = subject.cohorts.items.query("role == 'fitting'")
    others = fitting[fitting.factor.isin(list(FACTORS))].groupby("factor").head(_PAIRS_OF_EACH_OTHER_FACTOR)
    return judged_bench(subject.substrate, items, judge_from(factor.judge, factor.revision), others)


def open_items(stage: Stage, subject: Subject, item_set: str) -> tuple[Bench, dict[str, Any]]:
    """Return the inputs of an evaluation on an item set, "" for the cohort, and its records' fields."""
    if item_set in NATURAL_SETS:
        bench = _natural(subject, item_set)
    else:
        bench = _own(stage, subject, item_set.removeprefix(OWN)) if item_set else subject.require_bench()
    about, judge = subject.about, bench.own_judge
    about["details"] = about["details"] | ({"judge": judge.details} if isinstance(judge, Judge) else {})
    return bench, about | {"inputs": subject.inputs}
