"""The method families, and their methods as a profile sets them up.

To add a family, add a file in this folder that assigns `FAMILY`.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from taebench.base.discovery import Table
from taebench.base.yaml_files import load_yaml, lookup, read_yaml
from taebench.methods.api import Method
from taebench.methods.family import Family

FAMILIES: Table[Family] = Table("taebench.methods", "FAMILY")


def families_in(parameters: Any) -> list[str]:
    """Return the method families that have a section in the content of a params.yaml."""
    return [name for name in FAMILIES if lookup(parameters, f"methods.{name}") is not None]


def built_in(settings: Callable[[str, Any], Any], families: Iterable[str] = FAMILIES) -> dict[str, Method]:
    """Return the methods of `families`, by name. `settings` reads a section, given its key and model."""
    chosen = (FAMILIES[name] for name in families)
    made = (family.methods(settings(f"methods.{family.name}", family.settings)) for family in chosen)
    return {method.name: method for methods in made for method in methods}


def built_in_of(params: Path) -> dict[str, Method]:
    """Return, by name, the built-in methods as a params.yaml sets them up."""
    return built_in(lambda key, model: load_yaml(params, model, key), families_in(read_yaml(params)))
