"""Find whether a run's code or parameters have changed since it was made. Comments do not count."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from taebench.base.fingerprints import fingerprint
from taebench.base.source import BOOKKEEPING, PREFIX, module_name, path_of, source_files, source_hash
from taebench.base.yaml_files import lookup, read_yaml
from taebench.provenance.records.own_commit import Commits, has_hash
from taebench.provenance.records.published import Run


def code_changes_since(root: Path, runs: Sequence[Run]) -> dict[str, list[str]]:
    """Return, by record hash, the source files that have changed, or joined the recipe, since the run."""
    commits = Commits(root, runs)

    @cache
    def is_same(name: str, recorded: str, commit: str | None, by_bytes: bool) -> bool:
        if not (path := path_of(name, root)).is_file():
            return False
        if source_hash(name, root) == recorded or has_hash(name, today := path.read_bytes(), recorded):
            return True
        # Format 1 hashed bytes. Git may still have them, and then they have a fingerprint too.
        held = ((commits.files(own) or {}).get(name) for own in (commit, "HEAD") if by_bytes)
        return any(
            has_hash(name, old, recorded) and fingerprint(old, path.suffix) == fingerprint(today, path.suffix)
            for old in held
        )

    @cache
    def added(names: tuple[str, ...]) -> list[str]:
        """Return the files that a recipe's modules reach today, but that the recipe does not name.

        A new factor or task changes no file of the recipe, and yet belongs in it.
        """
        modules = (module_name(name) for name in names if name.startswith(PREFIX))
        return [name for name in source_files(*modules, left_out=BOOKKEEPING) if name not in names]

    def changes(run: Run) -> list[str]:
        recipe, commit, by_bytes = run.record.recipe, run.stamp.git_commit, run.record.version == 1
        code = [
            name for name, recorded in recipe.code.items() if not is_same(name, recorded, commit, by_bytes)
        ]
        return code if code or by_bytes else added(tuple(recipe.code))

    return {run.entry.record_sha256: changes(run) for run in runs}


def changes_since(root: Path, runs: Sequence[Run]) -> dict[str, list[str]]:
    """Return, by record hash, the parameters and source files that differ today. Any makes a run stale."""
    recipes, code = (
        {run.entry.record_sha256: run.record.recipe for run in runs},
        code_changes_since(root, runs),
    )
    today = {name: read_yaml(root / name) for name in {recipe.parameters_file for recipe in recipes.values()}}
    return {
        sha256: [
            key
            for key, value in recipe.parameters.items()
            if lookup(today[recipe.parameters_file], key) != value
        ]
        + code[sha256]
        for sha256, recipe in recipes.items()
    }
