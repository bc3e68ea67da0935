"""Check each library and download that a profile needs, and say how to mend what is wrong."""

import subprocess
import sys
from collections.abc import Iterator, Mapping
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.base.source import installed
from taebench.base.yaml_files import lookup, read_yaml

_SONAR_PACKAGES = ("fairseq2", "fairseq2n", "sonar-space", "soundfile")
# This is a count: about 6.5 GB of float32 weights, in a stage and again in its worker, and a small batch.
SONAR_GPU_GB = 16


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
    from taebench.substrates.sonar.assets import locate_named
    from taebench.substrates.sonar.settings import sonar_sections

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

    from taebench.language.natural.documents import CORPORA_FOLDER, NLTK_DATA
    from taebench.language.spacy_model import MODEL, VERSION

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
