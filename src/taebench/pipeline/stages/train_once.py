"""Stage: train a reference substrate, unless it is published already.

Adding one substrate, or changing the training code, must not move the weights of the others.
"""

from taebench.base.roots import params_file
from taebench.base.yaml_files import lookup, read_yaml
from taebench.pipeline.stage import emptied
from taebench.pipeline.stages import train
from taebench.provenance.records.published import RUNS, whole_runs
from taebench.substrates.reference import WEIGHTS, ReferenceSettings, fetch, published


def code_lists() -> dict[str, list[str]]:
    """Return the modules behind each kind's stage."""
    return {f"{name}_once": [__name__, *modules] for name, modules in train.code_lists().items()}


def _is_published(profile: str, name: str) -> bool:
    """Return whether weights/ holds this substrate and its space, trained with today's entries."""
    if not ((entry := published().get(name)) and (WEIGHTS / name).is_dir()):
        return False
    document = read_yaml(params_file(profile))
    return any(
        run.entry.current
        and run.entry.record_sha256 == entry["record_sha256"]
        and all(lookup(document, key) == value for key, value in run.record.recipe.parameters.items())
        for run in whole_runs([RUNS / profile])
    ) and (not entry["space"] or _is_published(profile, entry["space"]))


def run(profile: str, name: str) -> None:
    """Take the published checkpoint of `name`, whose training record then stays current, or else train it."""
    if not _is_published(profile, name):
        train.run(profile, name)
        return
    print(f"{name} is published, so it is not trained again. To train it, delete {WEIGHTS / name}.")
    fetch(name, folder := emptied(profile, "train", name), ReferenceSettings(source="."))
    folder.with_name("records").mkdir()
