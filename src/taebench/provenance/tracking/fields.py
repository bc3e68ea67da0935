"""Convert a record's values to MLflow's form, and compare the two. This module is quick to import."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from taebench.base.files import digest_of_file
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import RECORD_FILE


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


def differences(run: Run, metrics: Mapping[str, float], params: Mapping[str, str]) -> list[str]:
    """Describe each logged metric or parameter that differs from the run's record.

    The compute time is left out, because it comes from the stamp, and so differs in another clone's run of
    the same record.
    """
    sides: list[tuple[str, Mapping[str, Any], Mapping[str, Any]]] = [
        ("metric", metrics, run.record.metrics),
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
