"""Time the register on one copy of a profile's runs, and on many copies."""

import shutil
import socket
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_json, write_text
from taebench.base.roots import with_own_programs
from taebench.provenance.claims.claim import CLAIMS
from taebench.provenance.records.published import RUNS, Run, whole_runs
from taebench.provenance.records.publishing import publish
from taebench.provenance.records.record import RECORD_FILE, Record
from taebench.provenance.stores import connect
from taebench.review.speed.commands import growth, memory_of, timed

_LOOPBACK = "127.0.0.1"


def _copy_profile(runs: list[Run], project: Path, suffix: str) -> None:
    """Publish copies of `runs` in `project`, with `suffix` added to the profile's and substrates' names.

    That gives each copy a lineage of its own.
    """
    profile, drafts = runs[0].record.profile, project / f"drafts{suffix}"
    for run in runs:
        text = run.record.model_dump_json().replace(f'"work/{profile}/', f'"work/{profile}{suffix}/')
        record = Record.model_validate_json(text)
        recipe = record.recipe.model_copy(update={"name": record.recipe.name + suffix})
        renamed = {"profile": profile + suffix, "substrate": record.substrate and record.substrate + suffix}
        shutil.copytree(run.folder, folder := drafts / run.name)
        changed = record.model_copy(update=renamed | {"recipe": recipe, "run_key": recipe.key})
        write_json(folder / RECORD_FILE, changed.model_dump())
    publish(project / RUNS / (profile + suffix), {"all": drafts}, ())
    shutil.rmtree(drafts)


def _until_ui_answers(project: Path) -> dict[str, float]:
    """Start `taebench ui`, and return how long it takes to answer and the memory that it then has."""
    with socket.create_server((_LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    start, line = time.perf_counter(), ["taebench", "ui", "--no-browser", "--port", str(port)]
    server = psutil.Popen(line, cwd=project, env=with_own_programs(), stdout=DEVNULL, stderr=DEVNULL)
    try:
        while server.poll() is None:
            with suppress(OSError), closing(HTTPConnection(_LOOPBACK, port)) as asking:
                asking.request("GET", "/health")
                asking.getresponse()
                return {"seconds": time.perf_counter() - start, "memory_gb": memory_of(server) / 1e9}
            time.sleep(0.2)
        raise TaeBenchError("`taebench ui` ended before it answered.")
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*server.children(recursive=True), server):
                process.kill()


def _measure(project: Path) -> dict[str, Any]:
    built = timed(project, "taebench", "sql", "SELECT 1")
    first_ui = _until_ui_answers(project)
    with connect(project) as register:
        ((runs,),) = register.execute("SELECT count(*) FROM runs").fetchall()
        ((traced,),) = register.execute(
            """SELECT coalesce((SELECT min(claim_id) FROM claim_evidence), (SELECT min(run_key) FROM runs))"""
        ).fetchall()
    return {
        "runs": runs,
        "first_build": built,
        "first_ui": first_ui,
        "rebuild": timed(project, "taebench", "rebuild"),
        "trace": timed(project, "taebench", "trace", traced),
        "query": timed(project, "taebench", "sql", "SELECT task, count(*) FROM results GROUP BY 1"),
    }


def bench_register(root: Path, profile: str, scale: int) -> dict[str, Any]:
    """Time the register on one copy and on `scale` copies of a profile's runs, and return the growth too."""
    if not (root / RUNS / profile).is_dir():
        raise TaeBenchError(f"{root / RUNS / profile}: no runs to time. Run `taebench repro`.")
    runs, sizes = [run for run in whole_runs([root / RUNS / profile]) if run.entry.current], []
    for copies in (1, scale):
        with TemporaryDirectory(prefix="taebench-bench-") as name:
            shutil.copytree(root / CLAIMS, (project := Path(name)) / CLAIMS)
            write_text(project / "dvc.yaml", "stages: {}\n")
            write_text(
                project / (own := runs[0].record.recipe.parameters_file), (root / own).read_text("utf-8")
            )
            for number in range(copies):
                _copy_profile(runs, project, f"-copy{number}" if number else "")
            sizes.append(_measure(project))
    return {"scale": scale, "small": sizes[0], "large": sizes[1], "growth": growth(*sizes)}
