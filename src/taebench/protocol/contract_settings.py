"""The `contract` section of a final profile's parameters."""

from typing import Literal

from pydantic import Field

from taebench.base.settings import Settings


class Decoding(Settings):
    """The search and the numerical precision with which a contract has vectors decoded."""

    search: Literal["greedy", "beam"]
    precision: str


class ContractSettings(Settings):
    """The rules of a final comparison that are chosen before its contract is frozen."""

    version: int = Field(ge=1)
    # Whether answers are decoded only on the primary split at dose 1. Reading is on every split.
    primary_only: bool
    # This applies to every substrate, whenever it is added.
    decoding: Decoding
    # In each task, the pilot's variance must promise a median 95% half-width of at most this.
    half_width: float = Field(gt=0)
