"""What a method family's file defines: some methods that share a section of params.yaml and a stage."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from taebench.base.discovery import LAST
from taebench.base.settings import Settings
from taebench.methods.api import Method


class FamilySettings(Settings):
    """The parameters that every method family's section has, except that of the baselines."""

    # The compute that each method of the method family declares, in processor seconds.
    compute_seconds: float = Field(gt=0)


class MethodNames(Settings):
    """Some of the built-in methods, by name."""

    # The methods start in this order, so the slowest should come first.
    methods: list[str] = Field(min_length=1)


@dataclass(frozen=True)
class Family:
    """A method family. It runs in each profile whose parameters have the section `methods.NAME`."""

    name: str
    # The model of that section.
    settings: type[Settings]
    # Makes the methods from that section.
    methods: Callable[[Any], list[Method]]
    position: int = LAST
