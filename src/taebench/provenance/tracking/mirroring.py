"""Mirror the published records in MLflow, with a run for each record and an experiment for each study."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from tqdm import tqdm

from taebench.base.errors import TaeBenchError
from taebench.provenance.records.published import Run
from taebench.provenance.tracking import run_pages
from taebench.provenance.tracking.fields import damaged_copies, differences, flattened_params
from taebench.provenance.tracking.run_pages import Context
from taebench.provenance.tracking.settings import OFFLINE
from taebench.provenance.tracking.store import ARTIFACTS, open_store

os.environ.update(OFFLINE)

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException

logging.getLogger("mlflow").setLevel(logging.WARNING)
# MLflow's own limits on one call.
_BATCH, _PAGE = 100, 1000


def _tags(root: Path, run: Run, context: Context) -> dict[str, str]:
    record, resting = run.record, context.resting
    studies = {study for study, _, _ in resting} | {record.details.get("study", "")} - {""}
    tags = {
        **record.model_dump(include={"run_key", "profile", "phase", "stage", "substrate", "rung", "method"}),
        **{f"sha256.{file.path}": file.sha256 for file in record.files if not run.is_archive},
        **{f"claim.{claim}": verdict for _, claim, verdict in resting},
        "record_sha256": run.entry.record_sha256,
        "substrate_identity": record.details.get("identity"),
        "relation": run.relation,
        "is_current": run.entry.current,
        "stale": bool(context.changed),
        "dirty": run.stamp.dirty,
        "studies": ",".join(sorted(studies)) or None,
        "claims": ",".join(claim for _, claim, _ in resting) or None,
        "mlflow.runName": run.name
        + ("" if record.profile in ("default", "archive") else f" ({record.profile})"),
        "mlflow.source.git.commit": run.stamp.git_commit,
        "mlflow.note.content": run_pages.description(run, run.folder.relative_to(root).as_posix(), context),
    }
    return {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in tags.items()
        if value is not None
    }


def _log(client: MlflowClient, experiment: str, run: Run, tags: dict[str, str]) -> str:
    end = int(datetime.fromisoformat(run.stamp.finished).timestamp() * 1000) if run.stamp.finished else None
    start = end and end - int(1000 * (run.stamp.stage_seconds or 0))
    run_id = client.create_run(experiment, start, tags).info.run_id
    client.log_batch(
        run_id,
        metrics=[Metric(name, value, end or 0, 0) for name, value in run.record.metrics.items()],
        params=[Param(name, text) for name, text in flattened_params(run).items()],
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
    if figure := run_pages.figure(run):
        client.log_text(run_id, figure, "figure.svg")
    # The run is marked finished last, so that one which was cut short is noticed and logged again.
    client.set_terminated(run_id, end_time=end)
    return run_id


def _update(client: MlflowClient, found: Any, tags: dict[str, str]) -> None:
    updates = [RunTag(key, text) for key, text in tags.items() if found.data.tags.get(key) != text]
    for start in range(0, len(updates), _BATCH):
        client.log_batch(found.info.run_id, tags=updates[start : start + _BATCH])
    for key in found.data.tags.keys() - tags.keys():
        if key in ("studies", "claims") or key.startswith("claim."):
            client.delete_tag(found.info.run_id, key)


def _experiment(client: MlflowClient, group: str, location: str | None) -> str:
    if not (found := client.get_experiment_by_name(name := f"TAE-Bench {group}")):
        return client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})
    if found.lifecycle_stage != "active":
        client.restore_experiment(found.experiment_id)
    return found.experiment_id


def _our_runs(client: MlflowClient, experiments: list[str]) -> list[Any]:
    runs, token = [], None
    while experiments:
        page = client.search_runs(
            experiments, "tags.record_sha256 != ''", ViewType.ACTIVE_ONLY, _PAGE, page_token=token
        )
        runs += page
        if not (token := page.token):
            break
    return runs


def _mirror(
    client: MlflowClient, root: Path, runs: Sequence[Run], contexts: Mapping[str, Context], *, local: bool
) -> list[dict[str, str]]:
    """Make an MLflow store match `runs`, and return each record's MLflow IDs.

    On a shared server, the runs of other people's records are left alone.
    """
    location = (root.resolve() / ARTIFACTS).as_uri() if local else None
    groups = {
        group: _experiment(client, group, location)
        for group in sorted({c.group for c in contexts.values()})[::-1]
    }
    ours = [each.experiment_id for each in client.search_experiments(filter_string="name LIKE 'TAE-Bench %'")]
    by_hash, logged = {run.entry.record_sha256: run for run in runs}, {}
    for found in _our_runs(client, ours):
        sha256 = found.data.tags["record_sha256"]
        usable = (
            sha256 in by_hash
            and sha256 not in logged
            and found.info.status == "FINISHED"
            and found.info.experiment_id == groups[contexts[sha256].group]
            and not differences(by_hash[sha256], found.data.metrics, found.data.params)
            and not (
                local and damaged_copies(by_hash[sha256], root / ARTIFACTS / found.info.run_id / "artifacts")
            )
        )
        if usable:
            logged[sha256] = found
        elif local or sha256 in by_hash:
            client.delete_run(found.info.run_id)
    for unused in set(ours) - set(groups.values()) if local else ():
        if not client.search_runs([unused], max_results=1):
            client.delete_experiment(unused)

    links = []
    for sha256, run in tqdm(by_hash.items(), desc="MLflow", unit="run", delay=2, mininterval=2):
        experiment, tags = groups[contexts[sha256].group], _tags(root, run, contexts[sha256])
        if found := logged.get(sha256):
            _update(client, found, tags)
        run_id = found.info.run_id if found else _log(client, experiment, run, tags)
        links.append({"record_sha256": sha256, "mlflow_run_id": run_id, "mlflow_experiment_id": experiment})
    return links


def mirror(root: Path, runs: Sequence[Run], contexts: Mapping[str, Context]) -> list[dict[str, str]]:
    """Update the local store, and return each record's MLflow IDs. A run that is there keeps its ID."""
    return _mirror(open_store(root), root, runs, contexts, local=True)


def mirror_to_server(
    uri: str, root: Path, runs: Sequence[Run], contexts: Mapping[str, Context]
) -> list[dict[str, str]]:
    """Update the MLflow server at `uri`, and return each record's MLflow IDs there."""
    # By default, MLflow tries a server that is down for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    try:
        return _mirror(MlflowClient(uri), root, runs, contexts, local=False)
    except (MlflowException, OSError) as error:
        raise TaeBenchError(
            f"MLFLOW_TRACKING_URI: could not publish to that server: {str(error)[:300]}\n"
            "The records are safe. `taebench publish` goes on from here."
        ) from None
