"""Stage: run every built-in editor on natural sentences, on one substrate with an open vocabulary."""

from taebench.base.seeds import stable_int
from taebench.base.tables import read_table
from taebench.language.natural.items import DIRECTIONS
from taebench.methods.built_in import built_in
from taebench.pipeline.evaluation.judged import evaluate_judged
from taebench.pipeline.plan import ON_NATURAL_TEXT, Plan
from taebench.pipeline.stage import Stage
from taebench.protocol.own_factors.judges import Judge

SPLIT = "natural"
# One fitting document in so many is for validation.
_VALIDATION_EVERY = 8


def run(profile: str, name: str) -> None:
    """Fit and score the editors on natural pairs for polarity and tense. A decode must match exactly."""
    stage = Stage(profile, "score", ON_NATURAL_TEXT, name, modules=[__name__])
    items = read_table(stage.input("natural-items") / "items.parquet")
    held_out = items.family.map(lambda own: stable_int("validation", own) % _VALIDATION_EVERY == 0)
    items = items.assign(
        role=items.role.mask(held_out & (items.role == "fitting"), "validation"),
        target_value=items.factor.map({factor: values[1] for factor, values in DIRECTIONS.items()}),
        factor=f"{SPLIT}_" + items.factor,
    )
    methods = list(built_in(stage.settings, Plan(profile).families).values())
    for factor, own in items.groupby("factor"):
        others = items[(items.factor != factor) & (items.role == "fitting")]
        evaluate_judged(stage, name, methods, own, Judge(), others, SPLIT)
