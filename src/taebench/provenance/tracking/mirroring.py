"""Log the published records on a shared MLflow server, which chooses its own IDs."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from taebench.base.errors import TaeBenchError
from taebench.base.files import replacing
from taebench.provenance.records.published import Run
from taebench.provenance.tracking.artifacts import artifacts_of
from taebench.provenance.tracking.comparing import aside, compare_values
from taebench.provenance.tracking.fields import EXPERIMENT_TAGS, PREFIX, tags_of, times_of
from taebench.provenance.tracking.notes import LONGEST_TAG, NOTE, OURS, last_written, rewritten
from taebench.provenance.tracking.run_pages import Context, as_markdown
from taebench.provenance.tracking.settings import OFFLINE
from taebench.provenance.tracking.store import Logged

os.environ.update(OFFLINE)

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException

logging.getLogger("mlflow").setLevel(logging.WARNING)
_PAGE = 1000
# This tag of an experiment holds the name that we gave it, by which it is found after a reviewer renames it.
_GIVEN_NAME = "mlflow.taebench.name"


def _fitted(logged: Logged, ours: str, context: Context) -> dict[str, str]:
    """Return the tags for a description in which our text is cut to the room that the notes leave."""
    text, parts = logged.tags.get(NOTE, ""), last_written(logged.tags, as_markdown(context.definition))
    while ours and len(rewritten(text, parts, ours)) > LONGEST_TAG:
        ours = ours.rpartition("\n\n")[0]
    return {OURS: ours, NOTE: rewritten(text, parts, ours)}


def _logged(found: Any) -> Logged:
    datasets = [own.dataset for own in found.inputs.dataset_inputs] if found.inputs else []
    inputs = {f"{own.name}@{own.digest}": own.source for own in datasets}
    held = found.data
    return Logged({"tag": held.tags, "parameter": held.params, "metric": held.metrics, "input": inputs}, {})


def _complete(client: MlflowClient, root: Path, found: Any, run: Run, context: Context) -> None:
    """Log what a run on the server lacks, and mend its tags and metrics, which alone can be changed."""
    logged, own_id, end = _logged(found), found.info.run_id, times_of(run)[1]
    wanted, differences, _ = compare_values(root, run, context, logged, {})
    tags, metrics, params, inputs = _fitted(logged, wanted["tag"][OURS], context), [], [], []
    for kind, key, held, value, by_hand in differences:
        if kind == "tag" and key not in (NOTE, OURS):
            if by_hand and held is not None:
                tags[aside(key, logged.tags.__contains__)] = held
            if value is None:
                client.delete_tag(own_id, key)
            else:
                tags[key] = value
        elif kind == "metric" and value is not None:
            # The value of the last step is the one that is shown, and the others stay in the history.
            history = [] if held is None else client.get_metric_history(own_id, key)
            metrics.append(Metric(key, value, end or 0, max((own.step + 1 for own in history), default=0)))
        elif kind == "parameter" and held is None:
            params.append(Param(key, value))
        elif kind == "input" and held is None:
            name, _, digest = key.rpartition("@")
            dataset = Dataset(name, digest, "local", value)
            inputs.append(DatasetInput(dataset, [InputTag("mlflow.data.context", "input")]))
    changed = [RunTag(key, text) for key, text in tags.items() if logged.tags.get(key) != text]
    client.log_batch(own_id, metrics, params, changed)
    if inputs:
        client.log_inputs(own_id, inputs)
    # The run is marked finished last, so that one which was cut short is noticed and completed.
    if found.info.status != "FINISHED":
        with TemporaryDirectory() as folder:
            for name, content in artifacts_of(run, context).items():
                with replacing(Path(folder, name)) as draft:
                    draft.write_bytes(content)
            client.log_artifacts(own_id, folder)
        client.set_terminated(own_id, end_time=end)


def _our_experiments(client: MlflowClient) -> list[Any]:
    """Return the experiments that have one of our names, and then those that we made."""
    filters = (f"name LIKE '{PREFIX}%'", f"tags.`{_GIVEN_NAME}` != ''")
    return [own for text in filters for own in client.search_experiments(ViewType.ALL, filter_string=text)]


def _experiment(client: MlflowClient, known: Mapping[str, Any], group: str, description: str) -> str:
    if not (found := known.get(name := PREFIX + group)):
        return client.create_experiment(name, tags=EXPERIMENT_TAGS | {NOTE: description, _GIVEN_NAME: name})
    if found.lifecycle_stage != "active":
        client.restore_experiment(found.experiment_id)
    if _GIVEN_NAME not in found.tags:
        client.set_experiment_tag(found.experiment_id, _GIVEN_NAME, name)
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


def _mirror(client: MlflowClient, root: Path, runs: Sequence[Run], contexts: Mapping[str, Context]) -> None:
    known = {own.tags.get(_GIVEN_NAME, own.name): own for own in _our_experiments(client)}
    experiment_of = {
        group: _experiment(client, known, group, description)
        for group, description in {own.group: own.group_description for own in contexts.values()}.items()
    }
    searched = sorted({own.experiment_id for own in known.values()})
    # A reviewer's own run may name a record too.
    logged = {
        own.data.tags["record_sha256"]: own
        for own in _our_runs(client, searched)
        if "is_current" in own.data.tags
    }
    for run in tqdm(runs, desc="MLflow", unit="run", delay=2, mininterval=2):
        context = contexts[run.entry.record_sha256]
        found = logged.get(run.entry.record_sha256) or client.create_run(
            experiment_of[context.group], times_of(run)[0], tags_of(run, context)
        )
        _complete(client, root, found, run, context)


def mirror_to_server(uri: str, root: Path, runs: Sequence[Run], contexts: Mapping[str, Context]) -> None:
    """Give each of `runs` a run on the MLflow server at `uri`. Other people's runs and notes stay."""
    # By default, MLflow tries a server that is down for four minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    try:
        _mirror(MlflowClient(uri), root, runs, contexts)
    except (MlflowException, OSError) as error:
        raise TaeBenchError(
            f"MLFLOW_TRACKING_URI: could not publish to that server: {str(error)[:300]}\n"
            "The records are safe. `taebench publish` goes on from here."
        ) from None
