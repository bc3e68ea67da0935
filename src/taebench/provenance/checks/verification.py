"""Check that the evidence holds. What cannot be checked here is called unchecked, never sound."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.files import digest_of_file, read_text
from taebench.provenance.checks.commits import check_commits
from taebench.provenance.checks.contracts import check_contracts
from taebench.provenance.checks.databases import check_databases
from taebench.provenance.checks.findings import Findings
from taebench.provenance.checks.locks import check_locks
from taebench.provenance.claims.claim import BEST_PRETRAINED, load_claims
from taebench.provenance.records.published import RUNS, Run, inspect, visible_folders
from taebench.provenance.records.staleness import changes_since
from taebench.provenance.register.archived_values import SELECTOR_FAILED
from taebench.provenance.register.database import NO_DOWNLOADS
from taebench.provenance.register.register import fill
from taebench.provenance.register.verdicts import cell_name


def _check_files(root: Path, runs: Sequence[Run], findings: Findings) -> None:
    """Check that each input is another run's output or a file in git, and that outputs are unchanged.

    Outputs that are not here count as unchecked.
    """
    current = [run for run in runs if run.entry.current]
    made = {(file.path, file.sha256) for run in current for file in run.record.outputs}
    # A profile may have borrowed a checkpoint that its owner has since trained again.
    lent = {(file.path, file.sha256): run.record.profile for run in runs for file in run.record.outputs}
    for run in current:
        for file in run.record.recipe.inputs:
            path = root / file.path
            if (key := (file.path, file.sha256)) in made or lent.get(key) not in (None, run.record.profile):
                continue
            if run.is_archive and not path.exists():
                findings.unchecked.append(f"{file.path}, which is not here. Its imported copy is checked")
            elif run.is_archive and digest_of_file(path) != file.sha256:
                findings.faults.append(f"{path}: changed since it was imported as {run.name}")
            elif file.path.startswith("work/") and not run.is_archive:
                findings.faults.append(f"{run.folder}: no current run made its input {file.path}")
            elif not path.is_file() or digest_of_file(path) != file.sha256:
                findings.faults.append(f"{path}: missing, or changed since {run.name} read it")
    here = sorted((root / path, sha256) for path, sha256 in made if (root / path).is_file())
    findings.faults += [
        f"{path}: not the file that its run recorded; `taebench repro --mend` builds it again"
        for path, sha256 in here
        if digest_of_file(path) != sha256
    ]
    if here:
        findings.checked.append(f"{len(here)} DVC outputs")
    if absent := len(made) - len(here):
        findings.unchecked.append(f"{absent} DVC outputs that are not here; `make repro` builds them")


def _missing_cell(cell: dict[str, Any], current: Sequence[Run], parameters: set[str]) -> str | None:
    """Return why it is a fault that no run has this cell, or None if its profile has just not been run."""
    own = [run.record for run in current if run.record.substrate == cell["substrate"]]
    kind = "study" if "study" in cell else "method"
    made = {record.details.get("study") if kind == "study" else record.method for record in own} - {None}
    selects = f"its rule selects {cell_name(cell)}, which no run has"
    if cell[kind] in made:
        return selects
    if made:
        return f"{selects}: the run of {cell[kind]} on {cell['substrate']} is missing"
    # The root pipeline has substrates that no parameter names, so without its runs nothing can be said.
    unbuilt = not any(run.record.recipe.parameters_file == "params.yaml" for run in current)
    return (
        None
        if own or unbuilt or cell["substrate"] in parameters
        else f"{selects}: no profile has that substrate"
    )


def _check_claims(
    root: Path, runs: Sequence[Run], changes: dict[str, list[str]], findings: Findings, deep: bool
) -> None:
    claims, held = load_claims(root), {run.entry.record_sha256 for run in runs}
    current = [run for run in runs if run.entry.current]
    files = [
        path
        for pattern in ("params.yaml", "stages/*.yaml", "stages/*/params.yaml")
        for path in root.glob(pattern)
    ]
    parameters = {word for path in files for word in re.findall(r"[\w-]+", read_text(path))}
    # This name is left in a rule only while no pretrained substrate has been run.
    parameters.add(BEST_PRETRAINED)
    with duckdb.connect(config=NO_DOWNLOADS) as register:
        verdicts = fill(register, root, runs, claims, changes)
        check_databases(register, root, runs, findings, deep)
    for _, claim in claims:
        verdict = verdicts[claim.id]
        faults = [f"it cites {sha}, which is not published" for sha in claim.cites if sha not in held]
        faults += filter(None, (_missing_cell(cell, current, parameters) for cell in verdict.missing))
        faults += [row["reason"] for row in verdict.evidence if row["status"] == SELECTOR_FAILED]
        findings.faults += [f"claim {claim.id}: {fault}" for fault in faults]
        if any(changes[row["record_sha256"]] for row in verdict.evidence):
            findings.stale_claims.append(claim.id)
    findings.checked.append(f"{len(claims)} claims")
    if waiting := sum(bool(verdict.missing) for verdict in verdicts.values()):
        findings.unchecked.append(f"{waiting} claims whose rules select results that are not here")


def verify(root: Path, *, deep: bool = False) -> Findings:
    """Check a project's records, files, commits, contracts, locks, claims and databases.

    With `deep`, MLflow's figures and CSV files are made again to be compared.
    """
    shelves = visible_folders(root / RUNS)
    runs, faults = inspect(shelves)
    findings = Findings(faults, checked=[f"{len(runs)} run records and their files"])
    if not faults:
        listed = {run.folder for run in runs}
        faults += [
            f"{f}: not in its index; run `dvc repro publish`"
            for s in shelves
            for f in visible_folders(s)
            if f not in listed
        ]
    if faults or not runs:
        findings.faults = faults or [f"{root / RUNS}: no run records; run `taebench repro`"]
        findings.unchecked.append("lineage, DVC outputs and claims, which need whole records")
        return findings

    current = [run for run in runs if run.entry.current]
    _check_files(root, runs, findings)
    check_commits(root, runs, findings)
    check_contracts(root, runs, findings)
    check_locks(root, current, findings)
    try:
        changes = changes_since(root, runs)
        _check_claims(root, runs, changes, findings, deep)
    except TaeBenchError as error:
        findings.faults += str(error).splitlines()
        return findings
    findings.unchecked += [
        f"{run.name}, which failed and has no score" for run in current if "failure" in run.record.details
    ]
    findings.stale = [
        f"{run.name}, made at commit {(run.stamp.git_commit or 'unknown')[:10]}: {first_few(changed)} changed"
        for run in current
        if (changed := changes[run.entry.record_sha256])
    ]
    return findings
