"""Check that each record names the code and parameters that its own commit has."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from taebench.base.errors import first_few
from taebench.provenance.checks.findings import Findings
from taebench.provenance.records.own_commit import Commits
from taebench.provenance.records.published import Run


def check_commits(root: Path, runs: Sequence[Run], findings: Findings) -> None:
    """Add to `findings` each run whose recipe is not that of the clean commit which its stamp names."""
    commits, checked, unchecked = Commits(root, runs), 0, Counter[str]()
    for run in (run for run in runs if not run.is_archive):
        if (departures := commits.departures(run)) is None:
            unchecked["whose commit is not in this clone, or does not hold their files"] += 1
        elif departures and run.stamp.dirty is not False:
            unchecked["that were made from uncommitted changes"] += 1
        elif departures:
            commit = str(run.stamp.git_commit)[:10]
            findings.faults.append(f"{run.folder}: its commit {commit} has another {first_few(departures)}")
        else:
            checked += 1
            unchecked[
                "that ran an installed TAE-Bench, apart from your own files"
            ] += not commits.holds_package(run)
    if checked:
        findings.checked.append(f"the recipes of {checked} runs against their own commits")
    findings.unchecked += [f"the source of {count} runs {why}" for why, count in unchecked.items() if count]
