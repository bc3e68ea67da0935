"""What a method family's file defines: some methods that share a section of params.yaml and a stage."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from taebench.base.discovery import LAST
from taebench.base.settings import Settings
from taebench.methods.api import Method


class FamilySettings(Settings):
    """What every family's section has."""

    # The compute that each of the family's methods declares, in processor seconds.
    compute_seconds: float = Field(gt=0)


class MethodNames(Settings):
    """Some of the built-in methods, by name."""

    # In the order in which they start, so the slowest should come first.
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
