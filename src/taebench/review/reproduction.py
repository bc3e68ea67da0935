"""The comparison that ends `taebench repro`: a profile's results against those of the last commit."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from taebench.base.errors import first_few
from taebench.base.git import git
from taebench.provenance.records.published import INDEX_FILE, RUNS
from taebench.review.history import Snapshot, snapshot

# Values count as the same if they agree to the three decimals that the reports print.
_SAME = 0.0005
_SHOWN = 3


class Move(NamedTuple):
    """One value, as it is now, and as it was committed with its interval."""

    name: str
    after: float
    before: float
    low: float
    high: float

    @property
    def size(self) -> float:
        """How far the value moved."""
        return abs(self.after - self.before)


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
    both = [Move(name, new[name][0], *old[name]) for name in sorted(old.keys() & new.keys())]
    moved = sorted((move for move in both if move.size > _SAME), key=lambda move: -move.size)
    yield f"Against the committed results: {len(both) - len(moved):,} of {len(both):,} values match."
    if moved:
        outside = sum(not move.low <= move.after <= move.high for move in moved)
        yield (
            f"{len(moved):,} moved, by a median of {median(move.size for move in moved):.3f}, "
            f"and {outside:,} left their committed interval. The largest moves:"
        )
        yield from (f"  {move.name}: {move.before:.3f} → {move.after:.3f}" for move in moved[:_SHOWN])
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
    index = (RUNS / profile / INDEX_FILE).as_posix()
    if not git("ls-tree", "HEAD", "--", index, cwd=root):
        return
    if git("status", "--porcelain", "--", index, cwd=root):
        yield from comparison_lines(snapshot(root, "HEAD"), snapshot(root, None), profile)
    else:
        yield "Against the committed results: every record has the same bytes."
