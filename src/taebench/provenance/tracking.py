"""The MLflow store: a mirror of the published records, one run for each."""

import json
import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from tqdm import tqdm

from taebench.provenance.database import MLFLOW_STORE
from taebench.provenance.mlflow_settings import OFFLINE, store_uri
from taebench.provenance.shelf import Run

os.environ.update(OFFLINE)

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType

ARTIFACTS = Path("evidence/mlflow-artifacts")
# (study, claim, verdict)
Resting = Sequence[tuple[str, str, str]]


def _flattened(prefix: str, value: Any) -> dict[str, str]:
    if isinstance(value, dict):
        return {
            name: text
            for key, inner in value.items()
            for name, text in _flattened(f"{prefix}.{key}", inner).items()
        }
    return {prefix: value if isinstance(value, str) else json.dumps(value)}


def _params(run: Run) -> dict[str, str]:
    sections = run.record.recipe.parameters | {
        "declared": run.record.declared_access,
        "used": run.used_access,
    }
    return {
        name: text
        for key, value in sections.items()
        if value is not None
        for name, text in _flattened(key, value).items()
    }


def _tags(root: Path, run: Run, resting: Resting, changed: list[str]) -> dict[str, str]:
    record, folder = run.record, run.folder.relative_to(root).as_posix()
    note = [f"Record: `{folder}`", f"Trace it: `taebench trace {record.run_key[:12]}`"]
    note += [
        "\n".join(f"- `{claim}`: {verdict}" for _, claim, verdict in resting) or "No claim rests on this run."
    ]
    tags = {
        **record.model_dump(include={"run_key", "profile", "phase", "stage", "substrate", "rung", "method"}),
        **{f"sha256.{file.path}": file.sha256 for file in record.files},
        "record_sha256": run.entry.record_sha256,
        "substrate_identity": record.details.get("identity"),
        "is_current": run.entry.current,
        "stale": bool(changed),
        "dirty": run.stamp.dirty,
        "studies": ",".join(sorted({study for study, _, _ in resting})) or None,
        "claims": ",".join(claim for _, claim, _ in resting) or None,
        "mlflow.source.git.commit": run.stamp.git_commit,
        "mlflow.note.content": "\n\n".join(note),
    }
    return {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in tags.items()
        if value is not None
    }


def _log(client: MlflowClient, experiment: str, run: Run, tags: dict[str, str]) -> str:
    end = int(datetime.fromisoformat(run.stamp.finished).timestamp() * 1000) if run.stamp.finished else None
    start = end and end - int(1000 * (run.stamp.stage_seconds or 0))
    run_id = client.create_run(experiment, start, tags, run.name).info.run_id
    client.log_batch(
        run_id,
        metrics=[Metric(name, value, end or 0, 0) for name, value in run.record.metrics.items()],
        params=[Param(name, text) for name, text in _params(run).items()],
    )
    # MLflow's digest is short, so the whole SHA-256 goes in the source.
    inputs = [
        DatasetInput(
            Dataset(
                file.path, file.sha256[:32], "local", json.dumps({"uri": file.path, "sha256": file.sha256})
            ),
            [InputTag("mlflow.data.context", "input")],
        )
        for file in run.record.recipe.inputs
    ]
    client.log_inputs(run_id, inputs)
    client.log_artifacts(run_id, str(run.folder))
    # Last, so that a run which was cut short is known and logged again.
    client.set_terminated(run_id, end_time=end)
    return run_id


def _experiment(client: MlflowClient, root: Path, profile: str) -> str:
    name, location = f"TAE-Bench {profile}", (root.resolve() / ARTIFACTS / profile)
    if found := client.get_experiment_by_name(name):
        if found.lifecycle_stage != "active":
            client.restore_experiment(found.experiment_id)
        if found.tags.get("location") == str(location):
            return found.experiment_id
        # The project has moved, and MLflow cannot change where an experiment's artifacts are.
        client.rename_experiment(found.experiment_id, f"{name} (before move {found.experiment_id})")
        client.delete_experiment(found.experiment_id)
    shutil.rmtree(location, ignore_errors=True)
    tags = {"location": str(location), "mlflow.experimentKind": "custom_model_development"}
    return client.create_experiment(name, location.as_uri(), tags)


def _logged(client: MlflowClient, experiment: str, wanted: set[str]) -> dict[str, Any]:
    """Our complete runs by record hash. Those cut short or no longer published are deleted."""
    page = client.search_runs(
        [experiment], "tags.record_sha256 != ''", ViewType.ACTIVE_ONLY, max_results=50_000
    )
    logged = {}
    for found in page:
        if found.info.status == "FINISHED" and found.data.tags["record_sha256"] in wanted:
            logged[found.data.tags["record_sha256"]] = found
        else:
            client.delete_run(found.info.run_id)
    return logged


def mirror(
    root: Path, runs: Sequence[Run], resting: Mapping[str, Resting], changes: Mapping[str, list[str]]
) -> list[dict[str, str]]:
    """Bring the store up to date, and return each record's MLflow IDs. A run that is there keeps its ID."""
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    client = MlflowClient(store_uri(root / MLFLOW_STORE))
    experiments = {
        profile: _experiment(client, root, profile) for profile in sorted({r.record.profile for r in runs})
    }
    wanted = {run.entry.record_sha256 for run in runs}
    logged = {
        sha: found for id_ in experiments.values() for sha, found in _logged(client, id_, wanted).items()
    }
    links = []
    for run in tqdm(runs, desc="MLflow", unit="run", delay=2, mininterval=2):
        sha256, experiment = run.entry.record_sha256, experiments[run.record.profile]
        tags = _tags(root, run, resting.get(sha256, ()), changes[sha256])
        if found := logged.get(sha256):
            run_id = found.info.run_id
            if updates := [
                RunTag(key, text) for key, text in tags.items() if found.data.tags.get(key) != text
            ]:
                client.log_batch(run_id, tags=updates)
            for key in {"studies", "claims"} & (found.data.tags.keys() - tags.keys()):
                client.delete_tag(run_id, key)
        else:
            run_id = _log(client, experiment, run, tags)
        links.append({"record_sha256": sha256, "mlflow_run_id": run_id, "mlflow_experiment_id": experiment})
    return links
