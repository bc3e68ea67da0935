"""Frozen contracts, and the checkpoints registered under each. Neither is ever rewritten, only added to."""

from pathlib import Path
from typing import Any

from taebench.errors import TaeBenchError
from taebench.files import sha256_of_json
from taebench.provenance.records import Stored
from taebench.provenance.shelf import read_stored

CONTRACTS = Path("evidence/contracts")


class Contract(Stored):
    # Of the file's format.
    version: int = 1
    # `contract.version` in the parameters.
    number: int
    terms: dict[str, Any]
    # Why the sample sizes are enough, from the pilot runs of that day.
    justification: dict[str, Any]
    sha256: str

    @property
    def true_hash(self) -> str:
        return sha256_of_json(self.model_dump(exclude={"sha256"}))


class Checkpoint(Stored):
    substrate: str
    identity: str
    registered: str


class Checkpoints(Stored):
    version: int = 1
    contract_sha256: str
    checkpoints: list[Checkpoint]

    def holds(self, substrate: str | None, identity: str | None) -> bool:
        return any((each.substrate, each.identity) == (substrate, identity) for each in self.checkpoints)


def contract_file(number: int) -> Path:
    return CONTRACTS / f"v{number}.json"


def checkpoints_file(number: int) -> Path:
    return CONTRACTS / f"v{number}-checkpoints.json"


def read_contract(root: Path, number: int) -> Contract:
    if not (path := root / contract_file(number)).exists():
        raise TaeBenchError(f"{path}: version {number} of the contract is not frozen. Run `taebench freeze`.")
    contract = read_stored(path, Contract)
    if (contract.sha256, contract.number) != (contract.true_hash, number):
        raise TaeBenchError(f"{path}: changed since it was frozen; `git restore` brings it back.")
    return contract


def read_checkpoints(root: Path, contract: Contract) -> Checkpoints:
    registered = read_stored(path := root / checkpoints_file(contract.number), Checkpoints)
    if registered.contract_sha256 != contract.sha256:
        raise TaeBenchError(f"{path}: belongs to another contract than {contract_file(contract.number)}.")
    return registered
