"""Combine the findings to say which profiles and substrates can run."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from taebench.base.yaml_files import lookup, read_yaml
from taebench.pipeline.doctor import checks
from taebench.pipeline.doctor.checks import Finding
from taebench.pipeline.doctor.estimates import (
    PROFILES,
    REFERENCE_GFLOPS,
    SUBSTRATES,
    free_gpu_gb,
    measure_speed,
)


class Outlook(NamedTuple):
    """What one profile or substrate would take on this machine, and what keeps it from running."""

    kind: str
    name: str
    minutes: float
    memory_gb: float
    # The list is empty if it can run.
    blocked_by: list[str]


def outlooks(findings: Sequence[Finding], gflops: float, memory_gb: float) -> Iterator[Outlook]:
    """Yield each profile's and substrate's outlook on a machine with these findings, speed and memory."""
    faults = [finding.name for finding in findings if finding.state == "fault"]
    for kind, works in (("profile", PROFILES), ("substrate", SUBSTRATES)):
        for name, work in works.items():
            blocked = [fault for fault in faults if fault in ("torch", *work.needs)]
            if memory_gb < work.memory_gb:
                blocked.append(f"memory: use a machine with {work.memory_gb:g} GB")
            yield Outlook(kind, name, round(work.minutes(gflops), 1), work.memory_gb, blocked)


def _memory_gb() -> float:
    limit = Path("/sys/fs/cgroup/memory.max")
    allowed = limit.read_text().strip() if limit.exists() else ""
    return min(psutil.virtual_memory().total, int(allowed) if allowed.isdigit() else float("inf")) / 1e9


def _models(root: Path) -> list[str]:
    documents = [
        read_yaml(path) for path in (root / "params.yaml", *sorted(root.glob("stages/*/params.yaml")))
    ]
    sections = (lookup(document, key) or {} for document in documents for key in ("pretrained", "planners"))
    return list(dict.fromkeys(entry["model"] for section in sections for entry in section.values()))


def examine(root: Path) -> tuple[list[Finding], list[Outlook]]:
    """Check this machine for the project at `root`, and return the findings and the outlooks."""
    versions, memory, gflops = checks.installed_versions(), _memory_gb(), REFERENCE_GFLOPS
    error = checks.import_error("import soundfile, sonar")
    models = _models(root)
    if error and (broken := checks.import_error("import torch")):
        findings = [Finding("torch", "fault", broken[:200], "delete .venv, and run `make install`")]
    else:
        from taebench.studies.parts.fluency import MODEL

        models.append(MODEL)
        device, gflops = measure_speed()
        findings = [
            Finding("torch", "ok", f"{versions['torch']} on {device}, {gflops:.0f} GFLOP/s in float32")
        ]
        findings += checks.gpu_findings(free_gpu_gb())
    findings += [Finding("memory", "ok", f"{memory:.0f} GB"), *checks.version_findings(versions)]
    findings += checks.native_findings(error)
    if not error and (params := root / "stages/sonar/params.yaml").exists():
        findings.append(checks.weights_finding(root, params))
    findings += checks.download_findings(models)
    return findings, list(outlooks(findings, gflops, memory))
