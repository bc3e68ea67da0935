"""Log the published records on a shared MLflow server, which chooses its own IDs."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from taebench.base.errors import TaeBenchError
from taebench.provenance.register.mlflow_ids import PREFIX, Group
from taebench.provenance.tracking.comparing import compare
from taebench.provenance.tracking.fields import END, NAME, START, Context, artifacts_of, values_of
from taebench.provenance.tracking.store import OFFLINE

os.environ.update(OFFLINE)
# By default, MLflow tries a server that is down for four minutes.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")

from mlflow import MlflowClient, MlflowException, search_experiments, search_runs
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag, ViewType

# This tag of an experiment holds the name that we gave it, by which it is found after a reviewer renames it.
_GIVEN_NAME = "mlflow.taebench.name"
_KIND = {"mlflow.experimentKind": "custom_model_development"}


def _complete(client: MlflowClient, logged: Any, context: Context) -> None:
    """Log what a run on the server lacks, and mend its tags and metrics, which alone can be changed."""
    own_id, wanted = logged.info.run_id, values_of(context)
    held = {"tag": logged.data.tags, "parameter": logged.data.params, "metric": logged.data.metrics}
    held["input"] = {f"{own.dataset.name}@{own.dataset.digest}": "" for own in logged.inputs.dataset_inputs}
    found = {f"{kind} {key}": value for kind in held for key, value in held[kind].items()}
    tags, metrics, params, inputs = [], [], [], []
    for name, old, new, _, aside in compare(found, {}, wanted, context.claim_ids).differences:
        kind, key = name.split(" ", 1)
        if kind == "tag" and aside:
            client.set_tag(own_id, aside, old)
        if kind == "tag" and new is None:
            client.delete_tag(own_id, key)
        elif kind == "tag":
            tags.append(RunTag(key, new))
        elif kind == "metric" and new is not None:
            # The value of the last step is the one that is shown, and the others stay in the history.
            history = [] if old is None else client.get_metric_history(own_id, key)
            metrics.append(Metric(key, new, wanted[END], max((own.step + 1 for own in history), default=0)))
        elif kind == "parameter" and old is None:
            params.append(Param(key, new))
        elif kind == "input" and old is None:
            dataset = Dataset(*key.rsplit("@", 1), "local", new)
            inputs.append(DatasetInput(dataset, [InputTag("mlflow.data.context", "input")]))
    client.log_batch(own_id, metrics, params, tags)
    if inputs:
        client.log_inputs(own_id, inputs)
    # The run is marked finished last, so that one which was cut short is noticed and completed.
    if logged.info.status != "FINISHED":
        with TemporaryDirectory() as folder:
            for name, content in artifacts_of(context).items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            client.log_artifacts(own_id, folder)
        client.set_terminated(own_id, end_time=wanted[END])


def _experiments(client: MlflowClient, groups: set[Group]) -> dict[str, str]:
    """Make or restore each group's experiment, and return the ID of all of ours by the name that we gave."""
    filters = (f"name LIKE '{PREFIX}%'", f"tags.`{_GIVEN_NAME}` != ''")
    found = [own for text in filters for own in search_experiments(ViewType.ALL, filter_string=text)]
    known = {own.tags.get(_GIVEN_NAME, own.name): own for own in found}
    for group in sorted(groups):
        if (name := PREFIX + group.name) not in known:
            tags = _KIND | {"mlflow.note.content": group.description}
            known[name] = client.get_experiment(client.create_experiment(name, tags=tags))
        if known[name].lifecycle_stage != "active":
            client.restore_experiment(known[name].experiment_id)
        client.set_experiment_tag(known[name].experiment_id, _GIVEN_NAME, name)
    return {name: own.experiment_id for name, own in known.items()}


def mirror_to_server(contexts: Sequence[Context]) -> None:
    """Give each record a run on the server that MLFLOW_TRACKING_URI names. Others' runs and notes stay."""
    try:
        experiments = _experiments(client := MlflowClient(), {context.group for context in contexts})
        # A reviewer's own run may name a record too.
        ours = "tags.record_sha256 != '' AND tags.is_current != ''"
        found = search_runs(list(experiments.values()), ours, output_format="list")
        logged = {own.data.tags["record_sha256"]: own for own in found}
        for context in tqdm(contexts, desc="MLflow", unit="run", delay=2, mininterval=2):
            if (sha256 := context.run.entry.record_sha256) not in logged:
                values, experiment = values_of(context), experiments[PREFIX + context.group.name]
                tags = {"record_sha256": sha256, "is_current": values["tag is_current"]}
                logged[sha256] = client.create_run(experiment, values[START], tags, values[NAME])
            _complete(client, logged[sha256], context)
    except (MlflowException, OSError) as error:
        raise TaeBenchError(
            f"MLFLOW_TRACKING_URI: could not publish to that server: {str(error)[:300]}\n"
            "The records are safe. `taebench publish` goes on from here."
        ) from None
