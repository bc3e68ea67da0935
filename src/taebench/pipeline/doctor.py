"""For `taebench doctor`: what can run here, about how long it will take, and how to mend the rest."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path
from timeit import repeat
from typing import Any, Literal, NamedTuple

import psutil

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text
from taebench.base.source import installed
from taebench.base.yaml_files import lookup, read_yaml

_SONAR_PACKAGES = ("fairseq2", "fairseq2n", "sonar-space", "soundfile")
# This is a count: about 6.5 GB of float32 weights, in a stage and again in its worker, and a small batch.
SONAR_GPU_GB = 16
# The speed of the two cores on which the minutes in doctor.json were measured. SONAR has never been timed:
# its minutes are a count of 20 PFLOP, mostly 800,000 decodes and DAS, at 60% of that speed.
REFERENCE_GFLOPS = 175.0
# Imports, parsing and DVC do not get faster with more arithmetic.
_FIXED_SHARE = 0.35
_NEEDS = {
    "libraries": ("fairseq2", "torchaudio", "libsndfile", "sonar-space"),
    "weights": ("SONAR's weights", "GPU memory"),
}


class Finding(NamedTuple):
    """The result of checking one requirement: its state, what was found, and how to mend a fault."""

    name: str
    # "download" is not a fault, because the first run fetches what is missing.
    state: Literal["ok", "download", "fault"]
    found: str
    mend: str = ""


def installed_versions() -> dict[str, str]:
    """Return the installed versions of PyTorch and of SONAR's packages, by name.

    The key "torch for fairseq2" gives the one version of PyTorch that fairseq2's native library loads with.
    """
    found = (installed(name) for name in ("torch", "torchaudio", *_SONAR_PACKAGES))
    versions = {name: version.partition("+")[0] for own in found for name, version in own.items()}
    for requirement in (requires("fairseq2n") or ()) if "fairseq2n" in versions else ():
        if requirement.startswith("torch=="):
            versions["torch for fairseq2"] = requirement.removeprefix("torch==")
    return versions


def version_findings(versions: Mapping[str, str]) -> Iterator[Finding]:
    """Yield whether fairseq2 and torchaudio are installed and match the version of PyTorch."""
    torch, wanted = versions.get("torch", "none"), versions.get("torch for fairseq2")
    if missing := [name for name in _SONAR_PACKAGES if name not in versions]:
        mend = "run `pip install '.[sonar]'` in the checkout (Linux x86-64 or macOS arm64 only)"
        yield Finding("fairseq2", "fault", f"{', '.join(missing)} not installed", mend)
    elif wanted not in (None, torch):
        found = f"{versions['fairseq2']} needs torch {wanted}, not {torch}"
        yield Finding("fairseq2", "fault", found, f"run `pip install torch=={wanted} torchaudio=={wanted}`")
    else:
        yield Finding("fairseq2", "ok", f"{versions['fairseq2']}, with sonar-space {versions['sonar-space']}")
    if (audio := versions.get("torchaudio", "none")) == torch != "none":
        yield Finding("torchaudio", "ok", audio)
    else:
        found = f"{audio}, and torch is {torch}"
        yield Finding("torchaudio", "fault", found, f"run `pip install torchaudio=={wanted or torch}`")


def import_error(statement: str) -> str:
    """Run an import statement, and return the last line of its error, or "" if it succeeds.

    It runs in a process of its own, because a mismatched native library can crash it.
    """
    done = subprocess.run([sys.executable, "-c", statement], capture_output=True, text=True, check=False)
    last_line = done.stderr.strip().rpartition("\n")[2]
    return last_line or f"exit status {done.returncode}" if done.returncode else ""


def native_findings(error: str) -> Iterator[Finding]:
    """Yield whether SONAR's native libraries load, given the `error` from importing them, or ""."""
    if "sndfile" in error:
        mend = "install it: `apt install libsndfile1`, or under conda `conda install libsndfile==1.0.31`"
        yield Finding("libsndfile", "fault", "fairseq2 does not find it", mend)
    elif error:
        mend = "mend the versions above, or delete .venv and run `make install`"
        yield Finding("sonar-space", "fault", error[:200], mend)
    else:
        yield Finding("libsndfile", "ok", "fairseq2 loads it")


def gpu_finding(free_gb: float) -> Finding:
    """Return whether a GPU with this much free memory can hold SONAR."""
    if free_gb >= SONAR_GPU_GB:
        return Finding("GPU memory", "ok", f"{free_gb:.0f} GB free")
    mend = f"SONAR needs {SONAR_GPU_GB} GB. Free some, or set CUDA_VISIBLE_DEVICES= to use the CPU"
    return Finding("GPU memory", "fault", f"{free_gb:.0f} GB free", mend)


def weights_finding(root: Path, params: Path) -> Finding:
    """Return whether the SONAR weights that `params` asks for are here, without downloading them."""
    from taebench.substrates.sonar.assets import locate_named, sonar_sections

    sections = sonar_sections(params).values()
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
    return [found, *([gpu_finding(free_bytes(device) / 1e9)] if on_gpu else [])], gflops


def examine(root: Path) -> tuple[list[Finding], list[dict[str, Any]]]:
    """Check this machine for the project at `root`, and return the findings and the outlooks."""
    allowed = limit.read_text().strip() if (limit := Path("/sys/fs/cgroup/memory.max")).exists() else ""
    memory = min(psutil.virtual_memory().total, int(allowed) if allowed.isdigit() else float("inf")) / 1e9
    error = import_error("import soundfile, sonar")
    if error and (broken := import_error("import torch")):
        findings = [Finding("torch", "fault", broken[:200], "delete .venv, and run `make install`")]
        gflops, models = REFERENCE_GFLOPS, []
    else:
        from taebench.studies.parts.fluency import MODEL

        (findings, gflops), models = _device_findings(), [MODEL]
    findings += [Finding("memory", "ok", f"{memory:.0f} GB")]
    findings += [*version_findings(installed_versions()), *native_findings(error)]
    if not error and (params := root / "stages/sonar/params.yaml").exists():
        findings.append(weights_finding(root, params))
    findings += download_findings(root, models)
    return findings, list(outlooks(findings, gflops, memory))
