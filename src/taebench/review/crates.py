"""Export a Workflow Run RO-Crate of the pipeline, the runs behind some claims, and every run upstream."""

import json
from datetime import datetime, timedelta
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from duckdb import DuckDBPyConnection
from rocrate.model import ComputerLanguage, ContextEntity
from rocrate.rocrate import ROCrate

from taebench.base.errors import TaeBenchError
from taebench.base.private_files import why_private
from taebench.provenance.records.published import RUNS
from taebench.provenance.register.database import fetch
from taebench.provenance.tracking.fields import flattened

Row = dict[str, Any]
PROFILES = {
    "https://w3id.org/ro/wfrun/process/0.5": ("Process Run Crate", "0.5"),
    "https://w3id.org/ro/wfrun/workflow/0.5": ("Workflow Run Crate", "0.5"),
    "https://w3id.org/workflowhub/workflow-ro-crate/1.0": ("Workflow RO-Crate", "1.0"),
}
_FORMATS = {
    ".json": "application/json",
    ".parquet": "application/vnd.apache.parquet",
    ".yaml": "application/yaml",
}


class _Builder:
    def __init__(self, root: Path) -> None:
        self.root, self.crate = root, ROCrate(version="1.1")
        # The crate's context must define the term `sha256`.
        self.crate.metadata.extra_terms["sha256"] = "https://w3id.org/ro/terms/workflow-run#sha256"
        dvc = {"name": "DVC", "url": {"@id": "https://dvc.org/"}}
        self.language = self.crate.add(ComputerLanguage(self.crate, "https://dvc.org/", dvc))

    def entity(self, identifier: str, kind: str, /, **properties: Any) -> Any:
        known = {key: value for key, value in properties.items() if value not in (None, [], "")}
        return self.crate.add(ContextEntity(self.crate, identifier, {"@type": kind, **known}))

    def file(self, path: str, **properties: Any) -> Any:
        described = {"name": Path(path).name, "encodingFormat": _FORMATS.get(Path(path).suffix, "text/plain")}
        return self.crate.get(path) or self.crate.add_file(
            self.root / path, path, properties=described | properties
        )

    def may_copy(self, path: str) -> bool:
        """Return whether a file is evidence, or else lies in the project and is not private."""
        file = (self.root / path).resolve()
        is_inside = file.is_file() and file.is_relative_to(self.root.resolve())
        return Path(path).is_relative_to(RUNS) or (is_inside and not why_private(Path(path), self.root))

    def artifact(self, row: Row) -> Any:
        """Add a run's file to the crate. Only what git may hold is copied, and the rest is named by hash."""
        if row["in_git"] and self.may_copy(row["path"]):
            return self.file(row["path"], sha256=row["sha256"])
        about = "Not in this crate: a DVC output, a private file, or an original whose copy is here."
        return self.entity(
            f"#sha256-{row['sha256']}",
            "CreativeWork",
            name=row["path"],
            sha256=row["sha256"],
            description=about,
        )

    def workflow(self, profile: str) -> Any:
        own = Path("stages", profile)
        folder = own if (self.root / own / "dvc.yaml").exists() else Path()
        if (path := (folder / "dvc.yaml").as_posix()) not in {
            entity.id for entity in self.crate.data_entities
        }:
            about = {"name": f"TAE-Bench, the pipeline {path}", "encodingFormat": _FORMATS[".yaml"]}
            main = self.crate.mainEntity is None
            self.crate.add_workflow(
                self.root / path, path, main=main, lang=self.language, properties=about, gen_cwl=False
            )
            for name in ("params.yaml", "dvc.lock"):
                if (self.root / folder / name).exists():
                    self.file((folder / name).as_posix())
        return self.crate.get(path)

    def action(self, run: Row, artifacts: list[Row]) -> Any:
        key, finished = run["record_sha256"], run["finished"] and datetime.fromisoformat(run["finished"])
        parameters = [
            self.entity(f"#{key[:16]}{name}", "PropertyValue", name=name[1:], value=value)
            for name, value in flattened("", json.loads(run["parameters"])).items()
        ]
        return self.entity(
            f"#run-{key}",
            "CreateAction",
            name=run["name"],
            identifier=run["run_key"],
            description=f"Made at commit {run['git_commit'] or 'unknown'}.",
            instrument=self.workflow(run["profile"]),
            actionStatus="http://schema.org/CompletedActionStatus",
            startTime=finished
            and (finished - timedelta(seconds=run["stage_seconds"] or 0)).isoformat(timespec="seconds"),
            endTime=run["finished"],
            object=parameters + [self.artifact(row) for row in artifacts if row["role"] == "input"],
            result=[self.artifact(row) for row in artifacts if row["role"] == "output"],
        )


def export_crate(
    register: DuckDBPyConnection, root: Path, claims: list[Row], runs: list[Row], folder: Path
) -> list[Path]:
    """Write a crate of `claims` and `runs` into a new or empty folder, and return its metadata file.

    Both are rows of the register's views of those names. The path comes in a list, as from the other exports.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TaeBenchError(f"{folder}: is not empty. A crate needs a folder of its own.")
    if not runs:
        raise TaeBenchError(
            f"{claims[0]['claim_id']} rests on no run, so there is no crate: {claims[0]['reason']}"
        )
    builder = _Builder(root)
    crate, one = builder.crate, claims[0]["claim_id"] if len(claims) == 1 else "every claim"
    crate.name = f"TAE-Bench: the evidence for {one}"
    crate.description = "Run records with their inputs' hashes, and the claims that rest on them."
    crate.license = builder.entity(
        "https://spdx.org/licenses/Apache-2.0", "CreativeWork", name="Apache License 2.0"
    )
    crate.root_dataset["conformsTo"] = [
        builder.entity(address, "CreativeWork", name=name, version=version)
        for address, (name, version) in PROFILES.items()
    ]
    sql = "FROM artifacts WHERE record_sha256 = ? ORDER BY role, path"
    crate.root_dataset["mentions"] = [
        builder.action(run, fetch(register, sql, run["record_sha256"])) for run in runs
    ]
    sql = "FROM claim_evidence WHERE claim_id = ?"
    judged = [claim | {"evidence": fetch(register, sql, claim["claim_id"])} for claim in claims]
    about = {
        "name": "The claims, their verdicts and the cells behind them",
        "encodingFormat": _FORMATS[".json"],
    }
    crate.add_file(
        StringIO(json.dumps({"version": 1, "claims": judged}, indent=1)), "claims.json", properties=about
    )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".crate-") as scratch:
        crate.write(draft := Path(scratch, "crate"))
        draft.replace(folder)
    return [folder / "ro-crate-metadata.json"]
