"""Say which profiles and substrates can run here, and estimate their time from this machine's speed."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from timeit import repeat
from typing import Any

import psutil

from taebench.base.files import read_text
from taebench.pipeline.doctor import checks
from taebench.pipeline.doctor.checks import Finding

# The speed of the two cores on which the minutes in readiness.json were measured. SONAR has never been timed:
# its minutes are a count of 20 PFLOP, mostly 800,000 decodes and DAS, at 60% of that speed.
REFERENCE_GFLOPS = 175.0
# Imports, parsing and DVC do not get faster with more arithmetic.
_FIXED_SHARE = 0.35
_NEEDS = {
    "libraries": ("fairseq2", "torchaudio", "libsndfile", "sonar-space"),
    "weights": ("SONAR's weights", "GPU memory"),
}


def outlooks(findings: Sequence[Finding], gflops: float, memory_gb: float) -> Iterator[dict[str, Any]]:
    """Yield what each profile and substrate takes on such a machine, and what keeps it from running."""
    for kind, works in json.loads(read_text(Path(__file__).with_suffix(".json"))).items():
        for name, work in works.items():
            needs = ["torch", *(own for group in work.get("needs", ()) for own in _NEEDS[group])]
            blocked = [own.name for own in findings if own.state == "fault" and own.name in needs]
            fixed, needed = work.get("fixed_share", _FIXED_SHARE), work["memory_gb"]
            blocked += [f"memory: use a machine with {needed} GB"] * (memory_gb < needed)
            minutes = round(work["minutes"] * (fixed + (1 - fixed) * REFERENCE_GFLOPS / gflops), 1)
            yield {"kind": kind, "name": name, "minutes": minutes, "memory_gb": needed, "blocked_by": blocked}


def _device_findings() -> tuple[list[Finding], float]:
    """Return what is found of the best device, and its GFLOP/s in the fastest of six matrix products."""
    import torch

    from taebench.substrates.parts.batching import best_device, free_bytes

    on_gpu = (device := best_device()).type == "cuda"
    matrix = torch.ones(2 * [8192 if on_gpu else 1536], device=device)
    # Reading one value waits for a GPU to finish.
    gflops = 2e-9 * len(matrix) ** 3 / min(repeat(lambda: (matrix @ matrix)[0, 0].item(), number=1, repeat=6))
    name = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} CPU threads"
    found = Finding("torch", "ok", f"{torch.__version__} on {name}, {gflops:.0f} GFLOP/s in float32")
    return [found, *([checks.gpu_finding(free_bytes(device) / 1e9)] if on_gpu else [])], gflops


def examine(root: Path) -> tuple[list[Finding], list[dict[str, Any]]]:
    """Check this machine for the project at `root`, and return the findings and the outlooks."""
    allowed = limit.read_text().strip() if (limit := Path("/sys/fs/cgroup/memory.max")).exists() else ""
    memory = min(psutil.virtual_memory().total, int(allowed) if allowed.isdigit() else float("inf")) / 1e9
    error = checks.import_error("import soundfile, sonar")
    if error and (broken := checks.import_error("import torch")):
        findings = [Finding("torch", "fault", broken[:200], "delete .venv, and run `make install`")]
        gflops, models = REFERENCE_GFLOPS, []
    else:
        from taebench.studies.parts.fluency import MODEL

        (findings, gflops), models = _device_findings(), [MODEL]
    findings += [Finding("memory", "ok", f"{memory:.0f} GB")]
    findings += [*checks.version_findings(checks.installed_versions()), *checks.native_findings(error)]
    if not error and (params := root / "stages/sonar/params.yaml").exists():
        findings.append(checks.weights_finding(root, params))
    findings += checks.download_findings(root, models)
    return findings, list(outlooks(findings, gflops, memory))
