"""A record's values in MLflow's form, under the names that are ours there."""

import json
import re
from collections.abc import Container, Mapping
from datetime import datetime
from typing import Any

from taebench.provenance.records.grounds import contract_of
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import metric_name
from taebench.provenance.tracking import run_pages
from taebench.provenance.tracking.run_pages import Context

# Each of our experiments' names starts with this.
PREFIX = "TAE-Bench "
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_OF_THE_RECORD = ("run_key", "profile", "phase", "stage", "substrate", "rung", "method")
_OTHER_TAGS = (
    *("record_sha256", "substrate_identity", "relation", "is_current", "stale", "dirty", "studies", "claims"),
    *("contract", "failed_gates"),
)
NAME, COMMIT = "mlflow.runName", "mlflow.source.git.commit"
_STANDING = re.compile(r" \((archived|withdrawn|(pilot|final), .*, (current|stale|superseded))\)")
# What a run holds, by kind ("tag", "metric" and so on) and then by key.
Values = dict[str, dict[str, Any]]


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


def is_reserved(kind: str, key: str, claim_ids: Container[str]) -> bool:
    """Return whether a tag or a metric of this name would be read as ours, on any run."""
    if kind == "tag":
        is_of_claim = key.startswith("claim.") and key.removeprefix("claim.") in claim_ids
        return is_of_claim or key in _OF_THE_RECORD or key in _OTHER_TAGS
    is_of_claim = key.startswith("claim/") and key.split("/")[1] in claim_ids
    return kind == "metric" and (is_of_claim or key.startswith("headline/"))


def is_our_name(name: str, stem: str) -> bool:
    """Return whether a run's name in MLflow has the form that we give to the run `stem`."""
    return name == stem or (name.startswith(stem) and bool(_STANDING.fullmatch(name, len(stem))))


def tags_of(run: Run, context: Context) -> dict[str, str]:
    """Return a run's tags, among which is its name."""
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
        NAME: f"{run.name} ({run_pages.standing(run, context)})",
        COMMIT: run.stamp.git_commit,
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


def values_of(run: Run, context: Context) -> Values:
    """Return a run's tags, parameters, metrics and inputs. An input's key is its name and its digest."""
    return {
        "tag": tags_of(run, context),
        "parameter": flattened_params(run),
        "metric": metrics_of(run, context),
        # MLflow's digest is short, so the whole SHA-256 goes in the source.
        "input": {
            f"{file.path}@{file.sha256[:32]}": json.dumps({"uri": file.path, "sha256": file.sha256})
            for file in run.record.recipe.inputs
        },
    }
