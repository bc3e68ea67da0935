"""Time a command as a user runs it, and watch the memory of all its processes."""

import os
import platform
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import psutil

from taebench.base.errors import TaeBenchError
from taebench.base.roots import with_own_programs

_LOOK_EVERY = 0.25
# Counting gigabytes of pages is slow, and takes a core from the command that is being timed.
_SHARE_SPENT_LOOKING = 0.03


def machine() -> dict[str, Any]:
    """Return this machine's processor and its number of cores."""
    lines = path.read_text().splitlines() if (path := Path("/proc/cpuinfo")).exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), None)
    return {"processor": name or platform.machine(), "cores": os.cpu_count()}


def memory_of(process: psutil.Process) -> int:
    """Return the bytes of memory that a process and its children use.

    Pages that forked workers share are counted once, where the system can tell.
    """
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                found = each.memory_full_info()
                total += getattr(found, "pss", found.rss)
    return total


def timed(root: Path, program: str, *arguments: str) -> dict[str, float]:
    """Run a command in `root`, and return its `seconds` and peak `memory_gb`. Raise an error if it fails."""
    print(f"{program} {' '.join(arguments)}", file=sys.stderr, flush=True)
    # A benchmark's made-up runs must not reach a shared server.
    environment = with_own_programs(MLFLOW_TRACKING_URI="")
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as log:
        process = psutil.Popen([program, *arguments], cwd=root, env=environment, stdout=log, stderr=log)
        while process.poll() is None:
            before = time.process_time()
            peak = max(peak, memory_of(process))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(max(_LOOK_EVERY, (time.process_time() - before) / _SHARE_SPENT_LOOKING))
        if process.returncode:
            log.seek(0)
            raise TaeBenchError(
                f"`{program} {arguments[0]}` failed:\n{log.read()[-2000:].decode(errors='replace')}"
            )
    return {"seconds": time.perf_counter() - start, "memory_gb": peak / 1e9}


def growth(small: dict[str, Any], large: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Return, for each timed command, the ratio of each figure in `large` to the same one in `small`."""
    return {
        name: {key: large[name][key] / max(value, 1e-9) for key, value in figures.items()}
        for name, figures in small.items()
        if isinstance(figures, dict)
    }
