"""A contract's ground: the published final runs beside which an outside method is scored and ranked."""

from collections.abc import Iterable
from pathlib import Path

from taebench.provenance.records.published import Run, visible_folders, whole_runs

# A project that has not made a contract's final runs itself keeps a copy of them in a folder under this one.
GROUNDS = Path("evidence/grounds")


def ground_folder(number: int) -> Path:
    """Return where a project keeps its copy of a contract's final runs, from its root."""
    return GROUNDS / f"contract-{number}"


def contract_of(run: Run) -> int | None:
    """Return the number of the contract under which a run was made, or None for a pilot run."""
    return run.record.recipe.parameters.get("contract.version")


def final_runs(runs: Iterable[Run]) -> dict[int, list[Run]]:
    """Return each contract's runs of the profile `final`: of each name the current one, or the latest."""
    chosen: dict[int, dict[str, Run]] = {}
    for run in sorted(runs, key=lambda own: (own.entry.current, own.stamp.finished or "")):
        if run.record.profile == "final" and (number := contract_of(run)) is not None:
            chosen.setdefault(number, {})[run.name] = run
    return {number: [own[name] for name in sorted(own)] for number, own in sorted(chosen.items())}


def grounds_of(root: Path, runs: Iterable[Run]) -> dict[int, list[Run]]:
    """Return each contract's ground: the project's own final runs among `runs`, or else its copy."""
    return final_runs(whole_runs(visible_folders(root / GROUNDS))) | final_runs(runs)
