"""Check that each profile's dvc.lock agrees with the records of the same runs."""

import hashlib
import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file
from taebench.base.yaml_files import read_yaml
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import RECORD_FILE
from taebench.review.checks.findings import Findings


def lock_of(run: Run) -> Path:
    """Return the path, from the project's root, of the dvc.lock of the pipeline that made a run."""
    return Path(run.record.recipe.parameters_file).with_name("dvc.lock")


def records_of(run: Run) -> str:
    """Return the folder, from a project's root, in which a run's stage writes its records."""
    return f"work/{run.record.profile}/{run.record.origin}/records"


def locked_stages(path: Path) -> dict[str, dict[str, Any]]:
    """Return the stages in a dvc.lock by name, or raise an error if the file is not valid."""
    lock = read_yaml(path)
    if not isinstance(stages := isinstance(lock, dict) and lock.get("stages"), dict):
        remedy = f"`git restore {shlex.quote(str(path))}` brings it back"
        raise TaeBenchError(f"{path}: not a valid lock file; {remedy}")
    return {name: stage or {} for name, stage in stages.items()}


def _folder_md5(files: dict[str, str], folder: str) -> str | None:
    """Return the hash that DVC gives a folder, from the MD5 of each file in it, or None if it has none."""
    inside = sorted(path for path in files if path.startswith(f"{folder}/"))
    listing = json.dumps([{"md5": files[path], "relpath": path[len(folder) + 1 :]} for path in inside])
    return f"{hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest()}.dir" if inside else None


def _disagreements(lock: Path, runs: Sequence[Run], findings: Findings) -> Iterator[str]:
    files = {file.path: file.dvc_md5 for run in runs for file in run.record.outputs}
    for run in runs:
        folder = f"{records_of(run)}/{run.name}"
        files[f"{folder}/{RECORD_FILE}"] = digest_of_file(run.folder / RECORD_FILE, "md5")
        files |= {f"{folder}/{file.path}": file.dvc_md5 for file in run.record.files}
    wrong, right, made = dict[str, str](), set[str](), set[str]()
    for name, stage in locked_stages(lock).items():
        outs = {out.get("path", ""): out for out in stage.get("outs", ())}
        agrees = {path: md5 == outs[path].get("md5") for path in outs if (md5 := _folder_md5(files, path))}
        made |= outs.keys()
        for path in agrees:
            # A stage that copied published weights made no record, and its checkpoint is the recorded one.
            copied = any(agrees.values()) and path.endswith("/records") and outs[path].get("nfiles") == 0
            if agrees[path] or copied:
                right.add(path)
            else:
                wrong[path] = name
    # DVC keeps the entry of a stage that has been renamed, so one entry that agrees is enough.
    for path in (path for path in wrong if path not in right):
        yield f"stage {wrong[path]} made another {path} than the published one; `dvc repro` mends that"
    yield from (f"no stage makes {path}" for path in sorted(set(map(records_of, runs)) - made))
    findings.checked.append(f"{len(right | wrong.keys())} outputs in {lock_of(runs[0])}")


def check_locks(root: Path, current: Sequence[Run], findings: Findings) -> None:
    """Add to `findings` each output whose hash in dvc.lock does not follow from the `current` records."""
    for lock in dict.fromkeys(map(lock_of, current)):
        if not (path := root / lock).exists():
            findings.unchecked.append(f"{lock}, which is not here")
            continue
        runs = [run for run in current if lock_of(run) == lock]
        try:
            findings.faults += [f"{path}: {fault}" for fault in _disagreements(path, runs, findings)]
        except TaeBenchError as error:
            findings.faults.append(str(error))
