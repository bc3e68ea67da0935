"""Take a checkpoint of the reference profile from the published weights, in place of training it again."""

from pathlib import Path

from taebench.base.upstream import Upstream
from taebench.base.yaml_files import lookup
from taebench.migrations.parameters import same_substrate
from taebench.pipeline.plan import Plan
from taebench.provenance.records.published import RUNS, whole_runs
from taebench.substrates.reference import INDEX, fetch, published


def _is_published(plan: Plan, name: str) -> bool:
    """Return whether this substrate and its space are published, trained with today's entries."""
    if not ((entry := published().get(name)) and (RUNS / plan.profile).is_dir()):
        return False
    return any(
        run.entry.current
        and run.entry.record_sha256 == entry["record_sha256"]
        and all(
            lookup(plan.document, key) in (value, same_substrate(value))
            for key, value in run.record.recipe.parameters.items()
        )
        for run in whole_runs([RUNS / plan.profile])
    ) and (not entry["space"] or _is_published(plan, entry["space"]))


def take_published(plan: Plan, name: str, folder: Path) -> bool:
    """Copy a checkpoint to `folder` if it is published with the profile's entries, and return whether so.

    Adding one substrate, or changing the training code, must not move the weights of the others.
    """
    if found := _is_published(plan, name):
        print(f"{name} is published, so it is not trained again. To train it, delete it in {INDEX.name}.")
        fetch(name, folder, Upstream(source="."))
    return found
