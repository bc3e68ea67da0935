"""A local Ray cluster gives the bytes that one worker gives."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil
import pytest
from support import command

from taebench.base.files import digest_of_file

pytestmark = [pytest.mark.xdist_group("smoke"), pytest.mark.slow]
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
STAGE = ("taebench-stage", "evaluate", "smoke", "organism-64", "dictionaries")


@pytest.fixture
def cluster():
    pytest.importorskip("ray")
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("local_cluster.py")],
        env=os.environ | ON_LOOPBACK,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address, psutil.Process(head.pid)


def hashes(project):
    folder = project / "work/smoke/decode/organism-64/dictionaries/data"
    return {path: digest_of_file(path) for path in folder.rglob("*") if path.is_file()}


def kill_a_busy_worker(head, killed):
    while head.is_running() and not killed:
        with suppress(psutil.Error):
            for process in head.children(recursive=True):
                if "".join(process.cmdline()).startswith("ray::_work"):
                    process.kill()
                    return killed.append(process.pid)
        time.sleep(0.2)


def test_one_worker_and_two_ray_workers_agree_though_one_dies(smoke, cluster):
    (address, head), built, killed = cluster, hashes(smoke), []
    command("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *STAGE, cwd=smoke)
    assert len(built) > 10 and hashes(smoke) == built
    Thread(target=kill_a_busy_worker, args=(head, killed), daemon=True).start()
    command(*STAGE, cwd=smoke, env=os.environ | ON_LOOPBACK | {"RAY_ADDRESS": address})
    assert killed and hashes(smoke) == built
