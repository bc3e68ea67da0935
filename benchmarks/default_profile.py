"""Time `make repro` on a fresh clone, and check that it trains nothing and deletes no committed file.

Usage: python benchmarks/default_profile.py FRESH_CLONE
"""

import subprocess
import sys
from pathlib import Path

from taebench.base.git import git
from taebench.base.roots import with_own_programs
from taebench.speed.commands import machine, timed

BUDGET_MINUTES, BUDGET_GB = 10, 4

clone = Path(sys.argv[1])
if (clone / "work").exists():
    sys.exit(f"{clone} has run before, so it would skip stages. Make a fresh clone.")
subprocess.run(["make", "install"], cwd=clone, check=True)
cost = timed(clone, "make", "repro")
listed = git("ls-files", "--deleted", cwd=clone)
if listed is None:
    sys.exit(f"git cannot list the files of {clone}.")
deleted = listed.splitlines()
stages = subprocess.check_output(["dvc", "stage", "list", "--name-only"], cwd=clone, env=with_own_programs())
trained = [name for name in stages.split() if name.startswith(b"train-")]
minutes, memory = cost["seconds"] / 60, cost["memory_gb"]
print(f"{machine()['processor']}: {minutes:.1f} min and {memory:.1f} GB")
print(f"{len(trained)} substrates trained, {len(deleted)} committed files deleted", *deleted, sep="\n")
sys.exit(bool(minutes > BUDGET_MINUTES or memory > BUDGET_GB or deleted or trained))
