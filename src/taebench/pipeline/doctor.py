"""For `taebench doctor`: what can run here, about how long it will take, and how to mend the rest."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from timeit import repeat
from typing import Any, Literal, NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text
from taebench.base.jobs import room
from taebench.base.yaml_files import lookup, read_yaml
from taebench.pipeline.given_weights import weights_of

# This is a count for one stage: 6.5 GB of float32 weights, and the cache or the gradients of a batch.
SONAR_GPU_GB = 16
# The speed of the two cores on which the minutes in doctor.json were measured. SONAR has never been timed:
# its minutes are a count of 20 PFLOP, mostly 800,000 decodes and DAS, at 60% of that speed.
REFERENCE_GFLOPS = 175.0
# Imports, parsing and DVC do not get faster with more arithmetic.
_FIXED_SHARE = 0.35
_FOR_SONAR = ("SONAR's weights", "GPU memory")
_WORKS = json.loads(read_text(Path(__file__).with_suffix(".json")))


class Finding(NamedTuple):
    """The result of checking one requirement: its state, what was found, and how to mend a fault."""

    name: str
    # The first run fetches what is missing under "download". Only Meta's asset cards need what is "optional".
    state: Literal["ok", "download", "optional", "fault"]
    found: str
    mend: str = ""


class Machine(NamedTuple):
    """What a machine has: its speed in float32, its memory and cores, and the free memory of any GPU."""

    gflops: float
    memory_gb: float
    cores: int
    gpu_gb: float | None = None


def import_error(statement: str) -> str:
    """Run an import statement, and return the last line of its error, or "" if it succeeds.

    It runs in a process of its own, because a mismatched native library can crash it.
    """
    done = subprocess.run([sys.executable, "-c", statement], capture_output=True, text=True, check=False)
    last_line = done.stderr.strip().rpartition("\n")[2]
    return last_line or f"exit status {done.returncode}" if done.returncode else ""


def fairseq2_finding(error: str) -> Finding:
    """Return whether fairseq2 and sonar-space load, given the `error` from importing them, or ""."""
    if not error:
        return Finding("fairseq2", "ok", f"{version('fairseq2')}, with sonar-space {version('sonar-space')}")
    mend = "run `pip install '.[sonar]'` in the checkout (Linux x86-64 or macOS arm64 only)"
    library = "run `apt install libsndfile1`, or under conda `conda install libsndfile==1.0.31`"
    return Finding("fairseq2", "optional", error[:200], library if "sndfile" in error else mend)


def gpu_finding(free_gb: float) -> Finding:
    """Return whether a GPU with this much free memory can hold SONAR."""
    if free_gb >= SONAR_GPU_GB:
        return Finding("GPU memory", "ok", f"{free_gb:.0f} GB free")
    mend = f"SONAR needs {SONAR_GPU_GB} GB. Free some, or set CUDA_VISIBLE_DEVICES= to use the CPU"
    return Finding("GPU memory", "fault", f"{free_gb:.0f} GB free", mend)


def weights_finding(root: Path) -> Finding:
    """Return whether the weights of the profile `sonar` are here, without downloading them."""
    from taebench.substrates.sonar.assets import locate_named

    sections = weights_of(root, "sonar")
    try:
        files = [locate_named(each.model_copy(update={"download": False}), root).files for each in sections]
    except TaeBenchError as error:
        found, _, mend = str(error).partition("\n")
        if all(each.download and not each.folder for each in sections):
            return Finding("SONAR's weights", "download", "6 GB, on first use")
        return Finding("SONAR's weights", "fault", found, mend)
    return Finding("SONAR's weights", "ok", ", ".join(str(own["decoder"].parent) for own in files))


def download_findings(root: Path, models: list[str]) -> Iterator[Finding]:
    """Yield whether the spaCy model, the corpora and the project's Hugging Face models are here."""
    from huggingface_hub import try_to_load_from_cache
    from platformdirs import user_cache_path

    from taebench.language.downloads import MODEL, VERSION
    from taebench.language.natural.sentences import CORPORA_FOLDER, NLTK_DATA

    here = {
        MODEL: bool(find_spec(MODEL)) or (user_cache_path("taebench") / f"{MODEL}-{VERSION}").is_dir(),
        NLTK_DATA.name: CORPORA_FOLDER.is_dir(),
    }
    for params in map(read_yaml, (root / "params.yaml", *sorted(root.glob("stages/*/params.yaml")))):
        sections = (lookup(params, key) or {} for key in ("pretrained", "planners"))
        models = [*models, *(entry["model"] for section in sections for entry in section.values())]
    for name in models:
        here[name] = Path(name).is_dir() or isinstance(try_to_load_from_cache(name, "model.safetensors"), str)
    for name, present in here.items():
        yield Finding(name, "ok", "here") if present else Finding(name, "download", "fetched on first use")


def _together(work: Mapping[str, Any], machine: Machine, jobs: int) -> tuple[int, int, float]:
    """Return how many of `jobs` stages run at once, the workers of each, and the GB that all may take."""
    stages, stage_gb, worker_gb = jobs, 2 * room.WORKER_GB, room.WORKER_GB
    if work.get("holds_sonar"):
        stages = room.how_many(jobs, machine.memory_gb, stage_gb := work["memory_gb"])
        if machine.gpu_gb is None:
            worker_gb = room.LARGEST_WORKER_GB
        else:
            # A stage's batches grow to fill the GPU, which leaves no room for another.
            stages = 1
    # A stage's own figure includes its first worker.
    own_gb = stage_gb - worker_gb
    workers = room.how_many(machine.cores, machine.memory_gb / stages - own_gb, worker_gb)
    return stages, workers, max(work["memory_gb"], stages * (own_gb + workers * worker_gb))


def outlooks(findings: Sequence[Finding], machine: Machine, jobs: int = 1) -> Iterator[dict[str, Any]]:
    """Yield what each profile and substrate takes with up to `jobs` stages at once, and what blocks it."""
    for kind, works in _WORKS.items():
        for name, work in works.items():
            needs = ["torch", *(_FOR_SONAR if work.get("holds_sonar") else ())]
            blocked = [own.name for own in findings if own.state == "fault" and own.name in needs]
            fixed, least = work.get("fixed_share", _FIXED_SHARE), work["memory_gb"]
            blocked += [f"memory: use a machine with {least} GB"] * (machine.memory_gb < least)
            minutes = round(work["minutes"] * (fixed + (1 - fixed) * REFERENCE_GFLOPS / machine.gflops), 1)
            counts = zip(("stages", "workers", "memory_gb"), _together(work, machine, jobs), strict=True)
            yield {"kind": kind, "name": name, "minutes": minutes, **dict(counts), "blocked_by": blocked}


def _machine(gflops: float) -> Machine:
    from taebench.substrates.parts.batching import best_device, free_bytes

    gpu_gb = free_bytes(device) / 1e9 if (device := best_device()).type == "cuda" else None
    return Machine(gflops, room.memory_gb(), room.cores(), gpu_gb)


def sonar_stages_that_fit(jobs: int) -> int:
    """Return how many of `jobs` stages can hold SONAR at once, in this machine's memory and its GPU's."""
    return jobs if jobs == 1 else _together(_WORKS["profile"]["sonar"], _machine(REFERENCE_GFLOPS), jobs)[0]


def _device_findings() -> tuple[list[Finding], Machine]:
    """Return what is found of the best device, and the machine, with the best speed of six products."""
    import torch

    from taebench.substrates.parts.batching import best_device

    on_gpu = (device := best_device()).type == "cuda"
    matrix = torch.ones(2 * [8192 if on_gpu else 1536], device=device)
    # Reading one value waits for a GPU to finish.
    gflops = 2e-9 * len(matrix) ** 3 / min(repeat(lambda: (matrix @ matrix)[0, 0].item(), number=1, repeat=6))
    name = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} CPU threads"
    found = Finding("torch", "ok", f"{torch.__version__} on {name}, {gflops:.0f} GFLOP/s in float32")
    machine = _machine(gflops)
    return [found, *([] if machine.gpu_gb is None else [gpu_finding(machine.gpu_gb)])], machine


def examine(root: Path, jobs: int) -> tuple[list[Finding], list[dict[str, Any]]]:
    """Check this machine for the project at `root`, and return the findings and the outlooks."""
    error = import_error("import soundfile, sonar")
    if error and (broken := import_error("import torch")):
        findings = [Finding("torch", "fault", broken[:200], "delete .venv, and run `make install`")]
        machine, models = Machine(REFERENCE_GFLOPS, room.memory_gb(), room.cores()), []
    else:
        from taebench.studies.parts.fluency import MODEL

        (findings, machine), models = _device_findings(), [MODEL]
        findings += [weights_finding(root)] if (root / "stages/sonar/params.yaml").exists() else []
    findings += [Finding("memory", "ok", f"{machine.memory_gb:.0f} GB"), fairseq2_finding(error)]
    findings += download_findings(root, models)
    return findings, list(outlooks(findings, machine, jobs))
