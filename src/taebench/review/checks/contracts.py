"""Check that every final run was made under its frozen contract, on a registered checkpoint."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.git import files_at
from taebench.base.yaml_files import lookup
from taebench.provenance.records import contracts
from taebench.provenance.records.contracts import CONTRACTS, Checkpoints, Contract, contract_file
from taebench.provenance.records.own_commit import has_hash
from taebench.provenance.records.published import Run
from taebench.review.checks.findings import Findings


def departures(run: Run, contract: Contract, registered: Checkpoints, admitted: set[str]) -> Iterator[str]:
    """Yield each thing in which a final run departs from its contract. `admitted_cases` gives `admitted`."""
    record, terms = run.record, contract.terms
    fixed = {key: own for key, own in record.recipe.parameters.items() if not key.startswith("submissions.")}
    yield from (key for key, value in fixed.items() if lookup(terms["parameters"], key) != value)
    if record.version == 1 and (scorers := terms.get("scorers")) is not None:
        # A method's run must name every scorer, so that none escapes under another name.
        named = scorers if record.method else scorers.keys() & record.recipe.code.keys()
        yield from (name for name in sorted(named) if record.recipe.code.get(name) != scorers[name])
    elif record.details.get("reference_cases") not in admitted:
        yield "its reference cases, which the run did not reproduce"
    if record.substrate and not registered.holds(record.substrate, record.details.get("identity")):
        yield "its checkpoint, which is not registered"


def _check_against_commit(root: Path, contract: Contract, findings: Findings) -> None:
    """Check a contract that hashes the released scorers' bytes against the commit that froze them."""
    scorers, commit = (contracts.released_behaviour()[key] for key in ("scorers", "frozen_at"))
    if contract.terms.get("scorers") != scorers:
        return
    what = f"the scorers of {contract_file(contract.number)} against commit {commit[:7]}"
    if (files := files_at(root, commit, scorers)) is None:
        findings.unchecked.append(f"{what}, which is not in this clone")
    elif other := [name for name in scorers if not has_hash(name, files.get(name), scorers[name])]:
        findings.faults.append(f"{what}: it has another {first_few(other)}")
    else:
        findings.checked.append(what)


def check_contracts(root: Path, runs: Sequence[Run], findings: Findings) -> None:
    """Add to `findings` each damaged contract, and each final run that departs from its contract."""
    final = [(contracts.contract_of(run) or 0, run) for run in runs if run.record.phase == "final"]
    frozen = {int(path.stem[1:]) for path in (root / CONTRACTS).glob("v*.json") if path.stem[1:].isdigit()}
    for number in sorted(frozen | {number for number, _ in final}):
        try:
            registered = contracts.read_checkpoints(root, contract := contracts.read_contract(root, number))
        except TaeBenchError as error:
            findings.faults.append(str(error))
            continue
        _check_against_commit(root, contract, findings)
        admitted, file = contracts.admitted_cases(contract), contract_file(number)
        for run in (own := [run for version, run in final if version == number]):
            if found := list(departures(run, contract, registered, admitted)):
                findings.faults.append(f"{run.folder}: departs from {file} in {first_few(found)}")
        findings.checked.append(f"{file}, and {len(own)} final runs against it")
