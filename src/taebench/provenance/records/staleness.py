"""Find whether a run's code or parameters have changed since it was made. Comments do not count."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from taebench.base.files import digest_of_file
from taebench.base.source import BOOKKEEPING, PREFIX, module_name, path_of, source_files, source_hash
from taebench.base.yaml_files import read_yaml
from taebench.provenance.records.own_commit import other_parameters
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import WITHHELD


def changes_since(root: Path, runs: Sequence[Run]) -> dict[str, list[str]]:
    """Return, by record hash, the parameters and source files that differ today. Any makes a run stale."""
    parameters = cache(lambda name: read_yaml(root / name) if (root / name).exists() else None)

    @cache
    def is_same(name: str, recorded: str) -> bool:
        if recorded in (WITHHELD, source_hash(name, root)):
            return True
        # Format 1 hashed a file's bytes.
        return (path := path_of(name, root)).is_file() and digest_of_file(path) == recorded

    @cache
    def added(names: tuple[str, ...]) -> list[str]:
        """Return the files that a recipe's modules reach today and did not then, such as a new factor's."""
        modules = (module_name(name) for name in names if name.startswith(PREFIX))
        return [name for name in source_files(*modules, left_out=BOOKKEEPING) if name not in names]

    def changes(run: Run) -> list[str]:
        recipe = run.record.recipe
        keys = other_parameters(recipe, parameters(recipe.parameters_file))
        code = [name for name, recorded in recipe.code.items() if not is_same(name, recorded)]
        return keys + (code or added(tuple(recipe.code)))

    return {run.entry.record_sha256: [] if run.made_elsewhere else changes(run) for run in runs}
