"""The source and parameters that a run was made from, as git holds them at the run's own commit."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from taebench.base.fingerprints import fingerprint
from taebench.base.git import files_at
from taebench.base.source import PREFIX
from taebench.base.yaml_files import lookup
from taebench.provenance.records.published import Run


def has_hash(name: str, content: bytes | None, recorded: str) -> bool:
    """Return whether a source file's content is what a recipe recorded, in either format."""
    return content is not None and (
        hashlib.sha256(content).hexdigest() == recorded or fingerprint(content, Path(name).suffix) == recorded
    )


class Commits:
    """The source files and parameters of `runs` as git holds them. Each commit is read only once."""

    def __init__(self, root: Path, runs: Iterable[Run]) -> None:
        recipes = [run.record.recipe for run in runs]
        own = {name for recipe in recipes for name in (recipe.parameters_file, *recipe.code)}
        self._root, self._paths = (
            root,
            [PREFIX, *(name for name in own if not name.startswith((PREFIX, "/")))],
        )
        self._files: dict[str | None, dict[str, bytes] | None] = {None: None}
        self._parameters: dict[bytes, Any] = {}

    def files(self, commit: str | None) -> dict[str, bytes] | None:
        """Return the package's and the runs' own files at `commit`, or None if this clone lacks it."""
        if commit and commit not in self._files:
            self._files[commit] = files_at(self._root, commit, self._paths)
        return self._files.get(commit)

    def holds_package(self, run: Run) -> bool:
        """Return whether the run's commit is here and has TAE-Bench's source. A user's project has none."""
        return f"{PREFIX}__init__.py" in (self.files(run.stamp.git_commit) or ())

    def departures(self, run: Run) -> list[str] | None:
        """Return the parameters and files in which a run's recipe differs from its commit.

        None means that the commit cannot tell: it is not here, or git did not track the user's files.
        """
        recipe, files = run.record.recipe, self.files(run.stamp.git_commit)
        theirs = [recipe.parameters_file, *(name for name in recipe.code if not name.startswith(PREFIX))]
        if files is None or not files.keys() >= set(theirs):
            return None
        if (content := files[recipe.parameters_file]) not in self._parameters:
            try:
                self._parameters[content] = YAML(typ="safe").load(content)
            except (YAMLError, ValueError):
                self._parameters[content] = None
        return [
            key for key, value in recipe.parameters.items() if lookup(self._parameters[content], key) != value
        ] + [
            name
            for name, recorded in recipe.code.items()
            if (name in theirs or self.holds_package(run)) and not has_hash(name, files.get(name), recorded)
        ]
