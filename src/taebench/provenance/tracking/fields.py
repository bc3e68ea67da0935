"""Convert a record's values to MLflow's form, and compare the two."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from taebench.base.files import digest_of_file
from taebench.provenance.records.grounds import contract_of
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import RECORD_FILE, metric_name
from taebench.provenance.tracking import run_pages
from taebench.provenance.tracking.notes import NOTE
from taebench.provenance.tracking.run_pages import Context

# Each of our experiments' names starts with this.
PREFIX = "TAE-Bench "
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_OF_THE_RECORD = ("run_key", "profile", "phase", "stage", "substrate", "rung", "method")
_OTHER_TAGS = (
    *("record_sha256", "substrate_identity", "relation", "is_current", "stale", "dirty", "studies", "claims"),
    *("contract", "failed_gates"),
)
# Metrics that start like this come from the register, and are in no record.
_DERIVED = ("claim/", "headline/")


def flattened(prefix: str, value: Any) -> dict[str, str]:
    """Return the leaves of a nested dict as text, under dotted keys that start with `prefix`."""
    if isinstance(value, dict):
        return {
            name: text
            for key, inner in value.items()
            for name, text in flattened(f"{prefix}.{key}", inner).items()
        }
    return {prefix: value if isinstance(value, str) else json.dumps(value)}


def flattened_params(run: Run) -> dict[str, str]:
    """Return a run's parameters and its declared and used access as MLflow parameters."""
    sections = run.record.recipe.parameters | {
        "declared": run.record.declared_access,
        "used": run.used_access,
    }
    return {
        name: text
        for key, value in sections.items()
        if value is not None
        for name, text in flattened(key, value).items()
    }


def times_of(run: Run) -> tuple[int | None, int | None]:
    """Return when a run started and ended, in milliseconds, if its stamp says."""
    end = int(datetime.fromisoformat(run.stamp.finished).timestamp() * 1000) if run.stamp.finished else None
    return end and end - int(1000 * (run.stamp.stage_seconds or 0)), end


def is_our_tag(key: str) -> bool:
    """Return whether we write the tag of this name. Any other is a user's."""
    return key in (*_OF_THE_RECORD, *_OTHER_TAGS) or key.startswith(("claim.", "sha256.", "mlflow."))


def tags_of(root: Path, run: Run, context: Context) -> dict[str, str]:
    """Return a run's tags, among which are its name and its description."""
    record, resting = run.record, context.resting
    studies = {study for study, _, _ in resting} | {record.details.get("study", "")} - {""}
    tags = {
        **record.model_dump(include=set(_OF_THE_RECORD)),
        **{f"sha256.{file.path}": file.sha256 for file in record.files if not run.is_archive},
        **{f"claim.{claim}": verdict for _, claim, verdict in resting},
        "record_sha256": run.entry.record_sha256,
        "substrate_identity": record.details.get("identity"),
        "relation": run.relation,
        "is_current": run.entry.current,
        "stale": bool(context.changed),
        "dirty": run.stamp.dirty,
        "contract": contract_of(run),
        "failed_gates": sum(row["status"] == "gate_failed" for row in context.scores) or None,
        "studies": ",".join(sorted(studies)) or None,
        "claims": ",".join(claim for _, claim, _ in resting) or None,
        "mlflow.runName": f"{run.name} ({run_pages.standing(run, context)})",
        "mlflow.source.git.commit": run.stamp.git_commit,
        NOTE: run_pages.description(run, run.folder.relative_to(root).as_posix(), context),
    }
    return {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in tags.items()
        if value is not None
    }


def claim_metric(cell: Mapping[str, Any]) -> str:
    """Return the name of the metric that holds the value in a row of `claim_evidence`."""
    dose = f"dose-{cell['dose']:g}" if cell["dose"] not in (None, 1) else ""
    parts = (
        cell["task"],
        cell["split"],
        cell["factor"],
        cell["variant"],
        dose,
        cell["condition"],
        cell["metric"],
    )
    return metric_name("claim", cell["claim_id"], *filter(None, parts))


def _with_interval(name: str, row: Mapping[str, Any]) -> dict[str, float]:
    values = {name: row["value"], f"{name}.ci_low": row["ci_low"], f"{name}.ci_high": row["ci_high"]}
    return {key: value for key, value in values.items() if value is not None}


def metrics_of(run: Run, context: Context) -> dict[str, float]:
    """Return a run's metrics: its record's, its claims' cells, and its headlines under names that all share.

    Where a method has variants, a headline is the best variant's.
    """
    metrics = dict(run.record.metrics)
    for cell in context.cells:
        metrics |= _with_interval(claim_metric(cell), cell)
    for row in sorted(
        (row for row in context.scores if row["value"] is not None), key=lambda row: row["value"]
    ):
        name = metric_name(row["task"], row["split"], row["factor"], row["variant"], row["metric"])
        if f"{name}.ci_low" in run.record.metrics and row["dose"] in (None, 1):
            metrics |= _with_interval(metric_name("headline", row["task"], row["factor"]), row)
    return metrics


def differences(
    run: Run, metrics: Mapping[str, float], params: Mapping[str, str], context: Context | None = None
) -> list[str]:
    """Describe each logged metric or parameter that differs from the run's record, or from its `context`.

    The compute time is left out, because it comes from the stamp, and so differs in another clone's run of
    the same record.
    """
    wanted = metrics_of(run, context) if context else run.record.metrics
    if not context:
        metrics = {key: own for key, own in metrics.items() if key in wanted or not key.startswith(_DERIVED)}
    sides: list[tuple[str, Mapping[str, Any], Mapping[str, Any]]] = [
        ("metric", metrics, wanted),
        ("parameter", params, flattened_params(run)),
    ]
    return [
        f"{kind} {key} is {logged.get(key, 'missing')}, and in its record {recorded.get(key, 'missing')}"
        for kind, logged, recorded in sides
        for key in sorted(logged.keys() | recorded.keys())
        if logged.get(key) != recorded.get(key) and key != "used.compute_seconds"
    ]


def damaged_copies(run: Run, artifacts: Path) -> list[str]:
    """Return the names of a run's files that are missing or changed in its MLflow `artifacts` folder."""
    hashes = {RECORD_FILE: run.entry.record_sha256} | {file.path: file.sha256 for file in run.record.files}
    return [
        name
        for name, sha256 in hashes.items()
        if not (artifacts / name).is_file() or digest_of_file(artifacts / name) != sha256
    ]
