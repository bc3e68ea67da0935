"""The comparison that ends `taebench repro`: a profile's results against those of the last commit."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from taebench.base.errors import first_few
from taebench.base.git import git
from taebench.provenance.records.published import RUNS
from taebench.review.history import Snapshot, snapshot

# Values count as the same if they agree to the three decimals that the reports print.
_SAME = 0.0005
_SHOWN = 3


def _measured(found: Snapshot, profile: str) -> dict[str, tuple]:
    return {
        f"{run} {cell}": estimate
        for (own, run), cells in found.values.items()
        for cell, estimate in cells.items()
        if own == profile and estimate[0] is not None
    }


def comparison_lines(before: Snapshot, after: Snapshot, profile: str) -> Iterator[str]:
    """Yield how many of a profile's values match, how far the others moved, and which verdicts changed."""
    old, new = _measured(before, profile), _measured(after, profile)
    both = {name: abs(new[name][0] - old[name][0]) for name in sorted(old.keys() & new.keys())}
    moved = sorted((name for name in both if both[name] > _SAME), key=lambda name: -both[name])
    yield f"Against the committed results: {len(both) - len(moved):,} of {len(both):,} values match."
    if moved:
        outside = sum(not old[name][1] <= new[name][0] <= old[name][2] for name in moved)
        by = f"by a median of {median(both[name] for name in moved):.3f}"
        yield f"{len(moved):,} moved, {by}, and {outside:,} left their committed interval. The largest moves:"
        yield from (f"  {name}: {old[name][0]:.3f} → {new[name][0]:.3f}" for name in moved[:_SHOWN])
    if old.keys() != new.keys():
        yield f"{len(new) - len(both):,} values are new, and {len(old) - len(both):,} are gone."
    verdicts = [
        f"{name} ({was['verdict']} → {now['verdict']})"
        for name, was in before.claims.items()
        if (now := after.claims.get(name)) and now["verdict"] != was["verdict"]
    ]
    yield f"Verdicts that changed: {first_few(verdicts, 2 * _SHOWN)}." if verdicts else "No verdict changed."
    yield "`taebench diff HEAD` gives the causes."


def against_committed(root: Path, profile: str) -> Iterator[str]:
    """Yield the comparison for a profile, or nothing if no commit holds its runs."""
    shelf = (RUNS / profile).as_posix()
    if not git("ls-tree", "HEAD", "--", shelf, cwd=root):
        return
    if git("status", "--porcelain", "--", shelf, cwd=root):
        yield from comparison_lines(snapshot(root, "HEAD"), snapshot(root, None), profile)
    else:
        yield "Against the committed results: every record has the same bytes."
