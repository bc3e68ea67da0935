"""Export a Workflow Run RO-Crate of the pipeline, the runs behind some claims, and every run upstream."""

import json
from datetime import datetime, timedelta
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rocrate.model import ComputerLanguage, ContextEntity
from rocrate.rocrate import ROCrate

from taebench.base.errors import TaeBenchError
from taebench.base.private_files import why_private
from taebench.provenance.records.published import RUNS
from taebench.provenance.register.database import Connection, Row, fetch, with_upstream
from taebench.provenance.tracking.fields import flattened

# What every crate says alike.
FIXED = json.loads(Path(__file__).with_suffix(".json").read_bytes())


def _entity(crate: ROCrate, address: str, kind: str, **properties: Any) -> Any:
    known = {key: value for key, value in properties.items() if value not in (None, [], "")}
    return crate.add(ContextEntity(crate, address, {"@type": kind, **known}))


def _file(crate: ROCrate, root: Path, path: Path, **properties: Any) -> Any:
    properties |= {"name": path.name, "encodingFormat": FIXED["formats"].get(path.suffix, "text/plain")}
    return crate.get(path.as_posix()) or crate.add_file(root / path, path, properties=properties)


def _artifact(crate: ROCrate, root: Path, row: Row) -> Any:
    """Add a run's file. It is copied if it is evidence, or in the project and not private."""
    path, sha256, file = Path(row["path"]), row["sha256"], (root / row["path"]).resolve()
    is_inside = file.is_file() and file.is_relative_to(root.resolve())
    if row["in_git"] and (path.is_relative_to(RUNS) or (is_inside and not why_private(path, root))):
        return _file(crate, root, path, sha256=sha256)
    return _entity(crate, f"#sha256-{sha256}", name=row["path"], sha256=sha256, **FIXED["absent"])


def _workflow(crate: ROCrate, root: Path, profile: str) -> Any:
    folder = Path("stages", profile) if (root / "stages" / profile / "dvc.yaml").exists() else Path()
    if not crate.get(path := (folder / "dvc.yaml").as_posix()):
        about = {"name": f"TAE-Bench, the pipeline {path}", "encodingFormat": FIXED["formats"][".yaml"]}
        dvc = crate.add(ComputerLanguage(crate, "https://dvc.org/", FIXED["dvc"]))
        crate.add_workflow(root / path, path, main=not crate.mainEntity, lang=dvc, properties=about)
        for name in ("params.yaml", "dvc.lock"):
            if (root / folder / name).exists():
                _file(crate, root, folder / name)
    return crate.get(path)


def _action(crate: ROCrate, root: Path, run: Row, register: Connection) -> Any:
    key, ended = run["record_sha256"], run["finished"] and datetime.fromisoformat(run["finished"])
    files = fetch(register, "FROM artifacts WHERE record_sha256 = ? ORDER BY role, path", key)
    parameters = [
        _entity(crate, f"#{key[:16]}{name}", "PropertyValue", name=name[1:], value=value)
        for name, value in flattened("", json.loads(run["parameters"])).items()
    ]
    return _entity(
        crate,
        f"#run-{key}",
        "CreateAction",
        name=run["name"],
        identifier=run["run_key"],
        description=f"Made at commit {run['git_commit'] or 'unknown'}.",
        instrument=_workflow(crate, root, run["profile"]),
        actionStatus="http://schema.org/CompletedActionStatus",
        startTime=ended and (ended - timedelta(seconds=run["stage_seconds"] or 0)).isoformat("T", "seconds"),
        endTime=run["finished"],
        object=parameters + [_artifact(crate, root, row) for row in files if row["role"] == "input"],
        result=[_artifact(crate, root, row) for row in files if row["role"] == "output"],
    )


def export_crate(register: Connection, root: Path, claims: list[Row], folder: Path) -> Path:
    """Write a crate of these rows of `claims` into a new or empty folder, and return its metadata file."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TaeBenchError(f"{folder}: is not empty. A crate needs a folder of its own.")
    sql = "FROM claim_evidence WHERE claim_id = ?"
    claims = [claim | {"evidence": fetch(register, sql, claim["claim_id"])} for claim in claims]
    runs = with_upstream(register, [row["record_sha256"] for claim in claims for row in claim["evidence"]])
    if not runs:
        why = "{claim_id} rests on no run: {reason}".format(**claims[0]) if claims else "There is no claim."
        raise TaeBenchError(f"There is no crate. {why}")
    crate = ROCrate(version="1.1")
    crate.metadata.extra_terms |= FIXED["terms"]
    crate.name = f"TAE-Bench: the evidence for {claims[0]['claim_id'] if len(claims) == 1 else 'every claim'}"
    crate.description, crate.license = FIXED["description"], crate.add_jsonld(dict(FIXED["license"]))
    crate.root_dataset["conformsTo"] = [crate.add_jsonld(dict(profile)) for profile in FIXED["profiles"]]
    crate.root_dataset["mentions"] = [_action(crate, root, run, register) for run in runs]
    judged = StringIO(json.dumps({"version": 1, "claims": claims}, indent=1))
    crate.add_file(judged, "claims.json", properties=FIXED["claims"])
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".crate-") as scratch:
        crate.write(draft := Path(scratch, "crate"))
        draft.replace(folder)
    return folder / "ro-crate-metadata.json"
