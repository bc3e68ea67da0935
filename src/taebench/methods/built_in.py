"""Every built-in method, by family."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from taebench.methods import baselines, composition, das, dictionaries, effects, probes, ridge
from taebench.methods.api import Method
from taebench.yaml_files import load_yaml

FAMILIES = {
    module.__name__.rpartition(".")[2]: module
    for module in (baselines, probes, ridge, das, dictionaries, composition, effects)
}


def built_in(settings: Callable[[str, Any], Any]) -> dict[str, Method]:
    """By name. `settings` gives a section of the parameters, from its dotted key and its model."""
    return {
        method.name: method
        for family, module in FAMILIES.items()
        for method in module.methods(settings(f"methods.{family}", module.Settings))
    }


def built_in_of(params: Path) -> dict[str, Method]:
    return built_in(lambda key, model: load_yaml(params, model, key))
