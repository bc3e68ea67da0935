"""Log the published records on a shared MLflow server, which chooses its own IDs."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from taebench.base.errors import TaeBenchError
from taebench.provenance.records.published import Run
from taebench.provenance.tracking.artifacts import write_artifacts
from taebench.provenance.tracking.fields import (
    EXPERIMENT_TAGS,
    PREFIX,
    differences,
    flattened_params,
    is_our_tag,
    metrics_of,
    tags_of,
    times_of,
)
from taebench.provenance.tracking.notes import NOTE, users_lines, with_notes
from taebench.provenance.tracking.run_pages import Context, as_markdown
from taebench.provenance.tracking.settings import OFFLINE

os.environ.update(OFFLINE)

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException

logging.getLogger("mlflow").setLevel(logging.WARNING)
# MLflow's own limits on one call.
_BATCH, _PAGE, _LONGEST_TAG = 100, 1000, 8000


def _log(client: MlflowClient, experiment: str, run: Run, context: Context, tags: dict[str, str]) -> str:
    start, end = times_of(run)
    run_id = client.create_run(experiment, start, tags | with_notes(tags[NOTE], [])).info.run_id
    client.log_batch(
        run_id,
        metrics=[Metric(name, value, end or 0, 0) for name, value in metrics_of(run, context).items()],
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
    with TemporaryDirectory() as folder:
        write_artifacts(run, context, Path(folder))
        client.log_artifacts(run_id, folder)
    # The run is marked finished last, so that one which was cut short is noticed and logged again.
    client.set_terminated(run_id, end_time=end)
    return run_id


def _update(client: MlflowClient, found: Any, run: Run, context: Context, tags: dict[str, str]) -> None:
    logged, run_id = found.data, found.info.run_id
    tags = tags | with_notes(tags[NOTE], users_lines(logged.tags, as_markdown(context.definition)))
    updates = [RunTag(key, text[:_LONGEST_TAG]) for key, text in tags.items() if logged.tags.get(key) != text]
    for start in range(0, len(updates), _BATCH):
        client.log_batch(run_id, tags=updates[start : start + _BATCH])
    for key in logged.tags.keys() - tags.keys():
        if is_our_tag(key) and not key.startswith("mlflow."):
            client.delete_tag(run_id, key)
    if new := [
        Metric(*own, 0, 0) for own in metrics_of(run, context).items() if own[0] not in logged.metrics
    ]:
        client.log_batch(run_id, metrics=new)


def _experiment(client: MlflowClient, group: str, description: str) -> str:
    if not (found := client.get_experiment_by_name(PREFIX + group)):
        return client.create_experiment(PREFIX + group, tags=EXPERIMENT_TAGS | {NOTE: description})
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
    client: MlflowClient, root: Path, runs: Sequence[Run], contexts: Mapping[str, Context]
) -> list[dict[str, str]]:
    """Give each of `runs` one run on the server, and return their IDs. Other people's are left alone."""
    ours = [own.experiment_id for own in client.search_experiments(filter_string=f"name LIKE '{PREFIX}%'")]
    by_hash, logged = {run.entry.record_sha256: run for run in runs}, {}
    for found in _our_runs(client, ours):
        if (sha256 := found.data.tags["record_sha256"]) not in by_hash:
            continue
        is_whole = found.info.status == "FINISHED" and not differences(
            by_hash[sha256], found.data.metrics, found.data.params
        )
        if is_whole and sha256 not in logged:
            logged[sha256] = found
        else:
            client.delete_run(found.info.run_id)

    links, experiment_of = [], cache(partial(_experiment, client))
    for sha256, run in tqdm(by_hash.items(), desc="MLflow", unit="run", delay=2, mininterval=2):
        tags = tags_of(root, run, context := contexts[sha256])
        if found := logged.get(sha256):
            _update(client, found, run, context, tags)
            run_id, experiment = found.info.run_id, found.info.experiment_id
        else:
            experiment = experiment_of(context.group, context.group_description)
            run_id = _log(client, experiment, run, context, tags)
        links.append({"record_sha256": sha256, "mlflow_run_id": run_id, "mlflow_experiment_id": experiment})
    return links


def mirror_to_server(
    uri: str, root: Path, runs: Sequence[Run], contexts: Mapping[str, Context]
) -> list[dict[str, str]]:
    """Update the MLflow server at `uri`, and return each record's MLflow IDs there."""
    # By default, MLflow tries a server that is down for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    try:
        return _mirror(MlflowClient(uri), root, runs, contexts)
    except (MlflowException, OSError) as error:
        raise TaeBenchError(
            f"MLFLOW_TRACKING_URI: could not publish to that server: {str(error)[:300]}\n"
            "The records are safe. `taebench publish` goes on from here."
        ) from None
