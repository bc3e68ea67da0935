"""Read from git whether a claim's rule is older than the runs that it judges."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from taebench.base.errors import TaeBenchError
from taebench.base.git import files_at, write_files
from taebench.provenance.claims.claim import CLAIMS, Claim, load_claims


def _terms(claim: Claim) -> list:
    return [(check.model_dump(), claim.bounds(check)) for check in claim.rule]


class RuleAges:
    """The claims as each commit of a project had them."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._at = cache(self._read)

    def _read(self, commit: str | None) -> dict[str, list] | None:
        if commit is None or (files := files_at(self._root, commit, [CLAIMS.as_posix()])) is None:
            return None
        with TemporaryDirectory() as scratch:
            write_files(Path(scratch), files)
            try:
                return {claim.id: _terms(claim) for _, claim in load_claims(Path(scratch))}
            except TaeBenchError:
                return {}

    def predates(self, claim: Claim, commits: Iterable[str | None]) -> bool | None:
        """Return whether each of the runs' `commits` already had the claim's rule, as it is today.

        The answer is None if there is no run, or if this clone lacks a commit that would decide it.
        """
        earlier = [self._at(commit) for commit in set(commits)]
        if any(rules is not None and rules.get(claim.id) != _terms(claim) for rules in earlier):
            return False
        return True if earlier and None not in earlier else None
