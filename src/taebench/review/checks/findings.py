"""What a verification found."""

from dataclasses import dataclass, field


@dataclass
class Findings:
    """The lines that `taebench verify` prints: faults, stale runs, and what was and was not checked."""

    faults: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    # The IDs of the claims that rest on a stale run.
    stale_claims: list[str] = field(default_factory=list)
    # Scores that are right by their own commit's scorer, and that today's would give otherwise.
    changed: list[str] = field(default_factory=list)
