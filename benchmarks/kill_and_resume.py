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

from taebench.pipeline.smoke import create_smoke_project
from taebench.roots import find_root
from taebench.yaml_files import read_yaml

KILLS = 20
REPRO = [str(Path(sys.executable).with_name("taebench")), "repro"]


def new_project() -> Path:
    create_smoke_project(find_root(), project := Path(mkdtemp(prefix="taebench-kills-")))
    return project


def hashes(project: Path) -> dict[str, str]:
    """Of every DVC output, but for those that hold the runs' times and MLflow IDs."""
    outs = [out for stage in read_yaml(project / "dvc.lock")["stages"].values() for out in stage["outs"]]
    found = {out["path"]: out["md5"] for out in outs if out["path"].startswith("work/")}
    return found | {"index": (project / "evidence/runs/smoke/index.json").read_text()}


def kill_once(project: Path, stages: int, delay: float) -> str:
    """Some seconds after that many stages have started. Returns the last of them."""
    stage = "none"
    with subprocess.Popen(
        REPRO, cwd=project, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        started = (line.split("'")[1] for line in run.stdout or () if line.startswith("Running stage"))
        for _, stage in zip(range(stages), started, strict=False):  # noqa: B007
            pass
        time.sleep(delay)
        if run.poll() is not None:
            sys.exit(
                f"The pipeline ended by itself, with status {run.returncode}, before it could be killed."
            )
        os.killpg(run.pid, signal.SIGKILL)
    return stage


if not (undisturbed := Path(sys.argv[1]) if sys.argv[1:] else None):
    subprocess.run(REPRO, cwd=(undisturbed := new_project()), check=True)
disturbed, rng = new_project(), random.Random(0)
for kill in range(KILLS):
    print(
        f"kill {kill + 1}: in or after {kill_once(disturbed, rng.randint(1, 4), rng.uniform(0, 3))}",
        flush=True,
    )
subprocess.run(REPRO, cwd=disturbed, check=True)
expected, found = hashes(undisturbed), hashes(disturbed)
different = [path for path in expected if found.get(path) != expected[path]]
print(f"{len(expected) - len(different)} of {len(expected)} outputs have the same hash", *different, sep="\n")
sys.exit(bool(different))
