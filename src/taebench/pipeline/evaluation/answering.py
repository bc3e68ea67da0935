"""The first half of an evaluation: fit the methods, commit their answers, then decode and judge them."""

import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from taebench.base.opened_files import hub_downloads, is_from_hub
from taebench.base.source import source_hash
from taebench.base.tables import write_table
from taebench.base.user_code import packages_of, without_error_text
from taebench.methods.access import MethodError
from taebench.methods.api import Method
from taebench.pipeline.evaluation.summary import Summary, rows_file
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import Bench
from taebench.protocol.cells import Cell
from taebench.protocol.evaluator import Evaluation, EvaluationSettings, answer_and_judge
from taebench.provenance.records.record import Recipe

# Takes the name of a user's file and the folder that the name starts from.
Fingerprint = Callable[[str, Path], str | None]


class Opened(NamedTuple):
    """The inputs of an evaluation, with the fields that describe them in its records."""

    bench: Bench
    # Each record of the evaluation gets these: `substrate`, `rung`, `details` and `inputs`.
    about: dict[str, Any]


def _save(stage: Stage, folder: Path, summary: Summary, found: Evaluation | MethodError) -> None:
    if isinstance(found, MethodError):
        # Without the nulls, no editor's premium could be trusted.
        if summary.kind in ("null", "control"):
            raise found
        print(f"Failed on {summary.substrate}: {found}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        outcome: dict[str, Any] = {"failure": without_error_text(str(found))}
    else:
        for task, rows in found.rows.items():
            write_table(rows_file(folder, task), rows)
        outcome = {name: getattr(found, name) for name in ("used_access", "unsupported", "diagnostics")}
    summary.model_copy(update=outcome).save(folder)
    stage.stamp(summary.recipe, getattr(found, "compute_seconds", None))


def with_files(
    recipe: Recipe, files: Sequence[Path], root: Path, fingerprint: Fingerprint = source_hash
) -> Recipe:
    """Return `recipe` with a user's `files`, which are named from `root`, and their libraries."""
    files = [file for file in files if not is_from_hub(file)]
    code = {file.as_posix(): str(fingerprint(file.as_posix(), root)) for file in files}
    libraries = (recipe.libraries or {}) | packages_of([root / file for file in files])
    return recipe.model_copy(update={"code": recipe.code | code, "libraries": libraries})


def answer(
    stage: Stage,
    opened: Opened,
    methods: Sequence[Method],
    cells: Sequence[Cell],
    parent: Path,
    failure: MethodError | None = None,
    root: Path = Path(),
    fingerprint: Fingerprint = source_hash,
) -> list[Path]:
    """Save each method's judged item rows in a folder under `parent`, and return those folders.

    A method that fails is saved as having failed. With `failure`, they all are, and none is run. A user's
    files are named from `root`.
    """
    settings, (bench, about) = stage.settings("evaluation", EvaluationSettings), opened
    shared, substrate, details = (
        stage.recipe(inputs=about.get("inputs", ())),
        about["substrate"],
        about["details"],
    )
    outcomes = (
        [failure] * len(methods) if failure else answer_and_judge(bench, methods, cells, settings, parent)
    )
    for method, found in zip(methods, outcomes, strict=True):
        # A method may declare its own dictionary to be an original, but not the substrate.
        own = {key: name for key, name in method.details.get("originals", {}).items() if key == "dictionary"}
        originals = {"originals": details.get("originals", {}) | own} if own else {}
        files = [*getattr(found, "files", ()), *(method.outsider.files() if method.outsider else ())]
        about_method = {"method": dict(method.details), "downloads": hub_downloads(files)}
        named = shared.model_copy(update={"name": f"{shared.name}.{substrate}.{method.name}"})
        summary = Summary(
            recipe=with_files(named, files, root, fingerprint),
            substrate=substrate,
            rung=about["rung"],
            method=method.name,
            kind=method.kind,
            paired_reader=method.paired_reader,
            declared_access=method.access.model_dump(mode="json"),
            details=details | originals | {key: own for key, own in about_method.items() if own},
        )
        _save(stage, parent / method.name, summary, found)
    return [parent / method.name for method in methods]
