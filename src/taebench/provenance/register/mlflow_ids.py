"""Where each record lies in MLflow. It follows from the record, so it is the same in every clone."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from taebench.base.yaml_files import lookup
from taebench.provenance.claims.claim import load_studies
from taebench.provenance.records.contracts import contract_file, contract_of, read_contract
from taebench.provenance.records.published import Run

# Each of our experiments' names starts with this.
PREFIX = "TAE-Bench "
_DATA = "Cohorts, checkpoints, encodings and certified items, on which the other experiments' runs rest."
_FINAL = (
    "The final comparison under a frozen contract, with a run for each method and substrate. "
    "To compare two methods, tick their runs: the metrics under headline/ have the same names in all."
)
_SUPERSEDED = "Superseded by contract {}. These runs stay on record, and do not compare with its runs. {}"


class Group(NamedTuple):
    """The runs of one MLflow experiment: its name without `PREFIX`, and its description."""

    name: str
    description: str


def run_id(record_sha256: str) -> str:
    """Return the MLflow ID of a record's run, which is the first half of the record's hash."""
    return record_sha256[:32]


def experiment_id(group: str) -> str:
    """Return the MLflow ID of a group's experiment. It has nine digits, and so fits in 32 bits."""
    return str(10**8 + int(hashlib.sha256(group.encode()).hexdigest(), 16) % (9 * 10**8))


def groups_of(root: Path, runs: Sequence[Run]) -> dict[str, Group]:
    """Return each run's group by record hash: its contract, its study, or the study of its method's rung."""
    studies = {study.study: study for study in load_studies(root).values()}
    of_rung = {study.rung: study for study in studies.values() if study.rung}
    latest = max((contract_of(run) or 0 for run in runs if run.record.method), default=0)
    terms = read_contract(root, latest).terms if (root / contract_file(latest)).exists() else {}
    reasons = lookup(terms, "parameters.contract.supersedes") or {}

    def group(run: Run) -> Group:
        record = run.record
        if record.method and (number := contract_of(run)):
            superseded = _SUPERSEDED.format(latest, reasons.get(f"v{number}", "")).strip()
            standing = "This is the current contract." if number == latest else superseded
            return Group(f"contract {number}", f"{standing}\n\n{_FINAL}")
        study = studies.get(record.details.get("study", ""))
        if study := study or (of_rung.get(record.rung or "") if record.method else None):
            return Group(f"{study.study} {study.title}"[:200], study.definition or study.title)
        if own := record.details.get("study"):
            return Group(own, f"The runs of the study {own}.")
        if record.method:
            return Group("methods", "A run for each method and substrate.")
        return Group("data and substrates", _DATA)

    return {run.entry.record_sha256: group(run) for run in runs}
