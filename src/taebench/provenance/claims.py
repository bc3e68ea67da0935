"""The manuscript's claims, as typed entries. A reported value is never a measured one."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, model_validator

from taebench.errors import TaeBenchError
from taebench.provenance.records import Stored
from taebench.yaml_files import load_yaml

CLAIMS = Path("evidence/claims")
# One name, or a list of them.
Names = Annotated[
    list[str],
    BeforeValidator(lambda names: names if isinstance(names, list) else [names]),
    Field(min_length=1),
]


class Reported(Stored):
    substrate: str
    value: float | None = None
    low: float | None = None
    high: float | None = None


class Check(Stored):
    """Cells of `results`, and the bounds that each one's interval must lie within."""

    substrate: Names
    task: str
    factor: Names
    method: Names
    variant: Names = Field([""])
    split: str
    dose: float | None = None
    metric: str
    # A band around the reported value.
    within: float | None = Field(None, gt=0)
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _can_fail(self) -> "Check":
        if (self.within is None) == (self.at_least is None and self.at_most is None):
            raise ValueError("a check needs either `within`, or `at_least` and/or `at_most`")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("`at_least` is above `at_most`")
        return self

    def cells(self) -> Iterator[dict[str, Any]]:
        fixed = {"task": self.task, "split": self.split, "dose": self.dose, "metric": self.metric}
        for substrate, factor, method, variant in product(
            self.substrate, self.factor, self.method, self.variant
        ):
            yield fixed | {"substrate": substrate, "factor": factor, "method": method, "variant": variant}


class Claim(Stored):
    id: str = Field(pattern=r"^[\w.-]+$")
    section: str
    statement: str
    reported: Reported
    # The manuscript's own assets behind the claim.
    rests_on: dict[Literal["substrate", "planner", "dictionary", "corpus", "definition"], str]
    scope: str
    rule: list[Check] = Field(min_length=1)
    # Hashes of records that must stay published when they are no longer current.
    cites: list[str] = Field([])

    @model_validator(mode="after")
    def _band_has_a_centre(self) -> "Claim":
        if self.reported.value is None and any(check.within for check in self.rule):
            raise ValueError("`within` needs a reported value")
        return self

    def bounds(self, check: Check) -> tuple[float | None, float | None]:
        if check.within is not None and self.reported.value is not None:
            return round(self.reported.value - check.within, 10), round(
                self.reported.value + check.within, 10
            )
        return check.at_least, check.at_most


class Study(Stored):
    version: Literal[1]
    study: str = Field(pattern=r"^[\w-]+$")
    title: str
    # What would produce the results that its rules select.
    command: str
    # A place for YAML anchors. It has no meaning of its own.
    shared: dict[str, Any] = Field({})
    claims: list[Claim]


class StudyClaim(NamedTuple):
    study: Study
    claim: Claim


def load_claims(root: Path) -> list[StudyClaim]:
    claims, file_of_id = [], dict[str, Path]()
    for path in sorted((root / CLAIMS).glob("*.yaml")):
        study = load_yaml(path, Study)
        for claim in study.claims:
            if (first := file_of_id.get(claim.id.lower())) is not None:
                raise TaeBenchError(f"{path}: the claim ID {claim.id} is already used in {first}")
            file_of_id[claim.id.lower()] = path
            claims.append(StudyClaim(study, claim))
    return claims
