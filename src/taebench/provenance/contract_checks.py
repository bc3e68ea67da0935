"""Was every final run made under its frozen contract, on a registered checkpoint?"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from taebench.errors import TaeBenchError
from taebench.provenance.contracts import (
    CONTRACTS,
    Checkpoints,
    Contract,
    contract_file,
    read_checkpoints,
    read_contract,
)
from taebench.provenance.findings import Findings
from taebench.provenance.shelf import Run
from taebench.yaml_files import lookup


def _departures(run: Run, contract: Contract, registered: Checkpoints) -> Iterator[str]:
    record, terms = run.record, contract.terms
    yield from (
        key for key, value in record.recipe.parameters.items() if lookup(terms["parameters"], key) != value
    )
    yield from (name for name, own in record.recipe.code.items() if terms["scorers"].get(name, own) != own)
    if record.substrate and not registered.holds(record.substrate, record.details.get("identity")):
        yield "its checkpoint, which is not registered"


def check_contracts(root: Path, runs: Sequence[Run], findings: Findings) -> None:
    final = [
        (run.record.recipe.parameters.get("contract.version", 0), run)
        for run in runs
        if run.record.phase == "final"
    ]
    frozen = {int(path.stem[1:]) for path in (root / CONTRACTS).glob("v*.json") if path.stem[1:].isdigit()}
    for number in sorted(frozen | {number for number, _ in final}):
        try:
            registered = read_checkpoints(root, contract := read_contract(root, number))
        except TaeBenchError as error:
            findings.faults.append(str(error))
            continue
        own = [run for version, run in final if version == number]
        findings.faults += [
            f"{run.folder}: departs from {contract_file(number)} in {', '.join(found)}"
            for run in own
            if (found := list(_departures(run, contract, registered)))
        ]
        findings.checked.append(f"{contract_file(number)}, and {len(own)} final runs against it")
