"""Kill the smoke pipeline at random moments, resume it, and compare its hashes with an undisturbed run's.

Usage: python benchmarks/kill_and_resume.py [UNDISTURBED_SMOKE_PROJECT]
"""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import mkdtemp

from taebench.base.roots import find_root
from taebench.base.yaml_files import read_yaml
from taebench.pipeline.smoke import create_smoke_project
from taebench.provenance.records.published import whole_runs

KILLS = 20
REPRO = [str(Path(sys.executable).with_name("taebench")), "repro"]


def new_project() -> Path:
    """Create a smoke project in a temporary folder, and return its path."""
    create_smoke_project(find_root(), project := Path(mkdtemp(prefix="taebench-kills-")))
    return project


def hashes(project: Path) -> dict[str, str]:
    """Return the hash of every DVC output under work/, and of every current published record.

    Stamps are left out, because they hold times and so always differ.
    """
    outs = [out for stage in read_yaml(project / "dvc.lock")["stages"].values() for out in stage["outs"]]
    found = {out["path"]: out["md5"] for out in outs if out["path"].startswith("work/")}
    runs = whole_runs([project / "evidence/runs/smoke"])
    return found | {run.name: run.entry.record_sha256 for run in runs if run.entry.current}


def finished_stages(project: Path) -> int:
    """Return how many stages the project's dvc.lock lists as finished."""
    lock = project / "dvc.lock"
    return lock.read_text().count("\n    cmd:") if lock.exists() else 0


def kill_once(project: Path, finished: int, delay: float) -> str:
    """Run the pipeline and kill it, and return the name of the stage that set off the kill.

    The kill comes `delay` seconds after the first stage that starts once `finished` stages are done.
    """
    with subprocess.Popen(
        REPRO, cwd=project, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        for line in run.stdout or ():
            if line.startswith("Running stage") and finished_stages(project) >= finished:
                time.sleep(delay)
                os.killpg(run.pid, signal.SIGKILL)
                return line.split("'")[1]
    sys.exit(f"The pipeline ended by itself, with status {run.returncode}, before it could be killed.")


if not (undisturbed := Path(sys.argv[1]) if sys.argv[1:] else None):
    subprocess.run(REPRO, cwd=(undisturbed := new_project()), check=True)
disturbed, rng = new_project(), random.Random(0)
for kill, finished in enumerate(sorted(rng.choices(range(finished_stages(undisturbed)), k=KILLS)), 1):
    print(f"kill {kill}: in or after {kill_once(disturbed, finished, rng.uniform(0, 4))}", flush=True)
subprocess.run(REPRO, cwd=disturbed, check=True)
expected, found = hashes(undisturbed), hashes(disturbed)
different = [path for path in expected if found.get(path) != expected[path]]
print(
    f"{len(expected) - len(different)} of {len(expected)} outputs and records have the same hash",
    *different,
    sep="\n",
)
sys.exit(bool(different))
