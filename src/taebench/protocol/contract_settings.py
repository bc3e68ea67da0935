"""The `contract` section of a final profile's parameters."""

from typing import Annotated, Literal

from pydantic import Field

from taebench.base.settings import Settings
from taebench.language.cohorts import Split


class Decoding(Settings):
    """The search and the numerical precision with which a contract has vectors decoded."""

    search: Literal["greedy", "beam"]
    precision: str


class Side(Settings):
    """One method's score in one cell, as a fraction of the ceiling at dose 1."""

    task: str
    factor: str
    split: Split
    method: str
    variant: str = ""


class Comparison(Settings):
    """A difference between two scores, which a contract names before its runs exist."""

    question: str
    substrates: list[str] = Field(min_length=1)
    first: Side
    second: Side


class ContractSettings(Settings):
    """The rules of a final comparison that are chosen before its contract is frozen."""

    version: int = Field(ge=1)
    # Whether answers are decoded only on the primary split at dose 1. Reading is on every split.
    primary_only: bool
    # This applies to every substrate, whenever it is added.
    decoding: Decoding
    # In each task, the pilot's variance must promise a median 95% half-width of at most this.
    half_width: float = Field(gt=0)
    # These are reported however they come out, with intervals that hold for all of them at once.
    comparisons: dict[str, Comparison] = Field({})
    # Why this contract replaces each earlier one, such as v1. The pages say so.
    supersedes: dict[Annotated[str, Field(pattern=r"^v[1-9][0-9]{0,5}$")], str] = Field({})
