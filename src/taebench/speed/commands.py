"""Time commands as a user runs them, and see how their time and memory grow with the work."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import psutil
from ruamel.yaml import YAML

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text, write_json, write_text
from taebench.base.roots import PARAMS, find_root, profile_of, with_own_programs
from taebench.base.yaml_files import read_yaml
from taebench.provenance.claims.claim import CLAIMS
from taebench.provenance.records.published import RUNS, whole_runs
from taebench.provenance.records.publishing import publish
from taebench.provenance.records.record import RECORD_FILE, Record

_LOOK_EVERY = 0.25
# Counting gigabytes of pages is slow, and takes a core from the command that is being timed.
_SHARE_SPENT_LOOKING = 0.03
# The fork server outlives the stage that starts it, so a command's processes are not all its descendants.
_MARK = "TAEBENCH_TIMED"


def machine() -> dict[str, Any]:
    """Return this machine's processor and its number of cores."""
    lines = path.read_text().splitlines() if (path := Path("/proc/cpuinfo")).exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), None)
    return {"processor": name or platform.machine(), "cores": os.cpu_count()}


def _memory_of(mark: str) -> int:
    """Return the bytes that the marked processes use. Shared pages count once, if the system tells."""
    with suppress(psutil.Error):
        found = psutil.process_iter(["environ"], ad_value={})
        used = [own.memory_full_info() for own in found if own.info["environ"].get(_MARK) == mark]
        return sum(getattr(own, "pss", own.rss) for own in used)
    return 0


def timed(root: Path, program: str, *arguments: str) -> dict[str, float]:
    """Run a command in `root`, and return its `seconds` and peak `memory_gb`. Raise an error if it fails."""
    print(f"{program} {' '.join(arguments)}", file=sys.stderr, flush=True)
    # A benchmark's made-up runs must not reach a shared server.
    environment = with_own_programs(MLFLOW_TRACKING_URI="") | {_MARK: os.urandom(8).hex()}
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as log:
        process = psutil.Popen([program, *arguments], cwd=root, env=environment, stdout=log, stderr=log)
        while process.poll() is None:
            before = time.process_time()
            peak = max(peak, _memory_of(environment[_MARK]))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(max(_LOOK_EVERY, (time.process_time() - before) / _SHARE_SPENT_LOOKING))
        if process.returncode:
            log.seek(0)
            said = log.read()[-2000:].decode(errors="replace")
            raise TaeBenchError(f"`{program} {arguments[0]}` failed:\n{said}")
    return {"seconds": time.perf_counter() - start, "memory_gb": peak / 1e9}


def growth(scale: int, prepare: Callable[[Path, int], tuple[int, list[str]]]) -> list[dict[str, Any]]:
    """Time the commands that `prepare` names, with the size of the project that it makes, at two scales."""
    rows = []
    for times in (1, scale):
        with TemporaryDirectory(prefix="taebench-bench-") as name:
            size, commands = prepare(project := Path(name), times)
            rows += [{"command": own, "size": size, **timed(project, *shlex.split(own))} for own in commands]
    return rows


def with_more_items(project: Path, times: int) -> tuple[int, list[str]]:
    """Make a new project with `times` the test items, to be run from nothing and with nothing to do."""
    timed(project, "taebench", "init", ".")
    cohorts = (params := read_yaml(project / PARAMS))["cohorts"]
    cohorts.update({key: cohorts[key] * times for key in ("test_items", "test_joined")})
    YAML().dump(params, project / PARAMS)
    return cohorts["test_items"], ["taebench repro", "dvc repro", "taebench verify --deep"]


def with_more_runs(profile: str, project: Path, times: int) -> tuple[int, list[str]]:
    """Make a project with `times` copies of the runs of one of our profiles, each with its own lineage."""
    profile = profile_of(root := find_root(), profile)
    if not (shelf := root / RUNS / profile).is_dir():
        raise TaeBenchError(f"{shelf}: no runs to time. Run `taebench repro`.")
    runs = [run for run in whole_runs([shelf]) if run.entry.current]
    shutil.copytree(root / CLAIMS, project / CLAIMS)
    write_text(project / "dvc.yaml", "stages: {}\n")
    write_text(project / (own := runs[0].record.recipe.parameters_file), read_text(root / own))
    for suffix in ("", *(f"-copy{number}" for number in range(1, times))):
        for run in runs:
            text = run.record.model_dump_json().replace(f'"work/{profile}/', f'"work/{profile}{suffix}/')
            record = Record.model_validate_json(text)
            recipe = record.recipe.model_copy(update={"name": record.recipe.name + suffix})
            names = {"profile": profile + suffix, "substrate": record.substrate and record.substrate + suffix}
            changed = record.model_copy(update=names | {"recipe": recipe, "run_key": recipe.key})
            draft = shutil.copytree(run.folder, project / "drafts" / run.name)
            write_json(draft / RECORD_FILE, changed.model_dump())
        publish(project / RUNS / (profile + suffix), {"all": project / "drafts"}, ())
        shutil.rmtree(project / "drafts")
    # The first query builds the register.
    queries = ["taebench sql 'SELECT 1'", "taebench sql 'SELECT task, count(*) FROM results GROUP BY 1'"]
    return times * len(runs), [*queries, f"taebench trace {runs[0].record.run_key}", "taebench rebuild"]
