"""The comparison that ends `taebench repro`: a profile's results against those of the last commit."""

from pathlib import Path
from statistics import median

from taebench.base.errors import first_few
from taebench.base.git import git
from taebench.base.templates import template_beside
from taebench.provenance.records.published import RUNS
from taebench.review.history import Snapshot, snapshot


def _measured(found: Snapshot, profile: str) -> dict[str, tuple]:
    return {
        f"{run} {cell}": estimate
        for (own, run), cells in found.values.items()
        for cell, estimate in cells.items()
        if own == profile and estimate[0] is not None
    }


def against_committed(root: Path, profile: str) -> list[str]:
    """Return the lines of the comparison for a profile, or none if no commit holds its runs."""
    if not git("ls-tree", "HEAD", "--", shelf := (RUNS / profile).as_posix(), cwd=root):
        return []
    if not git("status", "--porcelain", "--", shelf, cwd=root):
        return ["Against the committed results: every record has the same bytes."]
    before, after = snapshot(root, "HEAD"), snapshot(root, None)
    old, new = _measured(before, profile), _measured(after, profile)
    moves = {name: abs(new[name][0] - old[name][0]) for name in sorted(old.keys() & new.keys())}
    template = template_beside(__file__, names={"first_few": first_few, "median": median})
    return template.render(old=old, new=new, moves=moves, was=before.claims, now=after.claims).splitlines()
