"""Whether a run's code or parameters have changed since it was made."""

from collections.abc import Sequence
from pathlib import Path

from taebench.provenance.code import source_hash
from taebench.provenance.shelf import Run
from taebench.yaml_files import lookup, read_yaml


def changes_since(root: Path, runs: Sequence[Run]) -> dict[str, list[str]]:
    """By record hash: the parameters and source files that differ today. A run with none is not stale."""
    recipes = {run.entry.record_sha256: run.record.recipe for run in runs}
    sources = {
        name: source_hash(name, root)
        for name in {name for recipe in recipes.values() for name in recipe.code}
    }
    documents = {
        name: read_yaml(root / name) for name in {recipe.parameters_file for recipe in recipes.values()}
    }
    return {
        sha256: [
            key
            for key, value in recipe.parameters.items()
            if lookup(documents[recipe.parameters_file], key) != value
        ]
        + [name for name, recorded in recipe.code.items() if sources[name] != recorded]
        for sha256, recipe in recipes.items()
    }
