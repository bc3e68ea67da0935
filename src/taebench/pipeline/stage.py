"""What every compute stage does around its work: note what it reads, and write its record and stamp."""

import shutil
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from taebench.errors import TaeBenchError
from taebench.files import digest_of_file, write_json
from taebench.provenance.code import source_hashes
from taebench.provenance.records import RECORD_FILE, FileHash, Recipe, Record
from taebench.provenance.stamps import stamp_now, stamp_path
from taebench.tables import write_table
from taebench.yaml_files import Model, load_yaml, lookup, read_yaml

PARAMS = Path("params.yaml")
# In a profile with a contract, every other stage sees the final cohort.
_BEFORE_THE_FREEZE = ("corpus", "train")


def params_file(profile: str, root: Path = Path()) -> Path:
    """From the project's root. A profile without a folder under stages/ is the root's own."""
    own = Path("stages", profile, PARAMS)
    return own if (root / own).is_file() else PARAMS


def data_folder(profile: str, *origin: str) -> Path:
    return Path("work", profile, *origin, "data")


def _hashes(paths: Iterable[Path]) -> list[FileHash]:
    files = {
        file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]) if not file.is_dir()
    }
    return [FileHash.of(file) for file in sorted(files)]


def _gpu() -> str | None:
    torch = sys.modules.get("torch")
    return torch.cuda.get_device_name() if torch and torch.cuda.is_available() else None


class Stage:
    def __init__(self, profile: str, *origin: str, modules: Iterable[str]) -> None:
        self.profile, self.origin = profile, origin
        self.params_file = params_file(profile)
        self.data = data_folder(profile, *origin)
        self.records = self.data.with_name("records")
        self._code = source_hashes(*modules)
        self._parameters: dict[str, Any] = {}
        contract = lookup(read_yaml(self.params_file), "contract.version")
        self.is_final = contract is not None and origin[0] not in _BEFORE_THE_FREEZE
        if self.is_final:
            self._parameters["contract.version"] = contract
        self._inputs: list[Path] = []
        self._started = time.monotonic()
        for folder in (self.data, self.records):
            shutil.rmtree(folder, ignore_errors=True)
        self.data.mkdir(parents=True)

    def settings(self, key: str, model: type[Model]) -> Model:
        self._parameters[key] = lookup(read_yaml(self.params_file), key)
        return load_yaml(self.params_file, model, key)

    def input(self, *origin: str) -> Path:
        """An earlier stage's data, which every record of this stage will list as an input."""
        folder = data_folder(self.profile, *origin)
        if not folder.is_dir():
            raise TaeBenchError(f"{folder}: not built yet. Run `dvc repro`.")
        self._inputs.append(folder)
        return folder

    def runs_code(self, files: Iterable[Path]) -> None:
        """A user's own source files, from the project's root. A change to one makes the run stale."""
        self._code |= {file.as_posix(): digest_of_file(file) for file in files}

    def recipe(self, name: str = "", inputs: Iterable[Path] = (), after: Recipe | None = None) -> Recipe:
        """`after` is an earlier stage's part of the same run."""
        files = {
            file.path: file for file in [*_hashes([*self._inputs, *inputs]), *(after.inputs if after else [])]
        }
        return Recipe(
            name=name or ".".join(self.origin),
            parameters_file=self.params_file.as_posix(),
            parameters=self._parameters | (after.parameters if after else {}),
            code=self._code | (after.code if after else {}),
            inputs=[files[path] for path in sorted(files)],
        )

    def stamp(self, recipe: Recipe, compute_seconds: float | None = None) -> None:
        stamp = stamp_now(time.monotonic() - self._started, compute_seconds, _gpu())
        write_json(stamp_path(recipe.key), stamp.model_dump())

    def record(
        self,
        recipe: Recipe | None = None,
        *,
        outputs: Iterable[Path] | None = None,
        tables: Mapping[str, pd.DataFrame] = {},
        compute_seconds: float | None = None,
        **fields: Any,
    ) -> None:
        """By default the stage is one run, whose outputs are all of its data. `tables` go into git."""
        recipe = recipe or self.recipe()
        folder = self.records / recipe.name
        for name, table in tables.items():
            write_table(folder / f"{name}.parquet", table)
        record = Record(
            run_key=recipe.key,
            recipe=recipe,
            profile=self.profile,
            phase="final" if self.is_final else "pilot",
            stage=self.origin[0],
            origin="/".join(self.origin),
            outputs=_hashes([self.data] if outputs is None else outputs),
            files=[
                file.model_copy(update={"path": Path(file.path).name}) for file in _hashes(folder.glob("*"))
            ],
            **fields,
        )
        write_json(folder / RECORD_FILE, record.model_dump())
        self.stamp(recipe, compute_seconds)
