"""The stages of one command share a fork server, which ends with that command."""

import sys
import time
from pathlib import Path

import pytest
from support import command, git

from taebench.base.files import write_json, write_text

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux" or Path("/dev/nvidiactl").exists(), reason="no safe fork"),
]
ASK = """import pathlib, sys
from taebench.pipeline.fork_server import _address
address = _address()
pathlib.Path(sys.argv[1]).write_text(address if pathlib.Path(address).is_socket() else "none")
"""


def test_plain_dvc_gets_one_server_and_leaves_none_and_a_shell_gets_none(tmp_path):
    write_text(tmp_path / "ask.py", ASK)
    write_text(tmp_path / ".dvc/config", "[core]\n    analytics = false\n    check_update = false\n")
    write_json(tmp_path / "dvc.yaml", {"stages": {name: {"cmd": f"python ask.py {name}"} for name in "ab"}})
    git("init", cwd=tmp_path)
    command("dvc", "repro", cwd=tmp_path)
    command("python", "ask.py", "c", cwd=tmp_path)
    first, second, outside = ((tmp_path / name).read_text() for name in "abc")
    assert first == second != outside == "none"
    deadline = time.monotonic() + 120
    while Path(first).parent.exists():
        assert time.monotonic() < deadline
        time.sleep(0.2)
