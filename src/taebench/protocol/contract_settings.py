"""The `contract` section of a final profile's parameters."""

from typing import Literal

from pydantic import Field

from taebench.base.settings import Settings


class Decoding(Settings):
    search: Literal["greedy", "beam"]
    precision: str


class ContractSettings(Settings):
    version: int = Field(ge=1)
    # Whether answers are decoded only on the primary split at dose 1. Reading is on every split.
    primary_only: bool
    # Of every substrate, whenever it is added.
    decoding: Decoding
    # In each task, the pilot's variance must promise a median 95% half-width of at most this.
    half_width: float = Field(gt=0)
