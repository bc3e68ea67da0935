"""Check that each profile's dvc.lock agrees with the records of the same runs."""

import hashlib
import json
import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file
from taebench.base.yaml_files import read_yaml
from taebench.provenance.checks.findings import Findings
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import RECORD_FILE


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
        raise TaeBenchError(
            f"{path}: not a valid lock file; `git restore {shlex.quote(str(path))}` brings it back"
        )
    return {name: stage or {} for name, stage in stages.items()}


def _folder_md5(files: dict[str, str], folder: str) -> str | None:
    """Return the hash that DVC gives a folder, from the MD5 of each file in it, or None if it has none."""
    listing = [
        {"md5": md5, "relpath": path.removeprefix(f"{folder}/")}
        for path, md5 in sorted(files.items())
        if path.startswith(f"{folder}/")
    ]
    return (
        hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"
        if listing
        else None
    )


def _files_under_work(runs: Sequence[Run]) -> dict[str, str]:
    files = {file.path: file.dvc_md5 for run in runs for file in run.record.outputs}
    for run in runs:
        folder = f"{records_of(run)}/{run.name}"
        files[f"{folder}/{RECORD_FILE}"] = digest_of_file(run.folder / RECORD_FILE, "md5")
        files |= {f"{folder}/{file.path}": file.dvc_md5 for file in run.record.files}
    return files


def _records_not_made(stage: dict) -> list[str]:
    """Return the folder of records that a stage left empty because it copied published weights.

    Its other output, the checkpoint, must still be the one that the published record names.
    """
    if "stages/train_once.py" not in stage.get("cmd", ""):
        return []
    empty = (out.get("path", "") for out in stage.get("outs", ()) if out.get("nfiles") == 0)
    return [path for path in empty if path.endswith("/records")]


def check_locks(root: Path, current: Sequence[Run], findings: Findings) -> None:
    """Add to `findings` each output whose hash in dvc.lock disagrees with the `current` runs.

    The hash of each stage's outputs follows from the records, so this needs no DVC output to be here.
    """
    by_lock = defaultdict(list)
    for run in current:
        if not run.is_archive:
            by_lock[lock_of(run)].append(run)
    for lock, runs in by_lock.items():
        if not (root / lock).exists():
            findings.unchecked.append(f"{lock}, which is not here")
            continue
        try:
            stages = locked_stages(root / lock)
        except TaeBenchError as error:
            findings.faults.append(str(error))
            continue
        files = _files_under_work(runs)
        outs = {
            out.get("path"): (name, out.get("md5"))
            for name, stage in stages.items()
            for out in stage.get("outs", ())
        }
        unmade = {path for stage in stages.values() for path in _records_not_made(stage)}
        compared = {path: md5 for path in outs if path not in unmade and (md5 := _folder_md5(files, path))}
        findings.faults += [
            f"{root / lock}: stage {outs[path][0]} made another {path} than the published one; "
            "`dvc repro` makes the two agree"
            for path, md5 in compared.items()
            if md5 != outs[path][1]
        ]
        expected = set(map(records_of, runs))
        findings.faults += [
            f"{root / lock}: no stage makes {path}" for path in sorted(expected - outs.keys())
        ]
        findings.checked.append(f"{len(compared)} outputs in {lock}")
