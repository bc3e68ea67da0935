"""What `taebench bench` counts and reports. How fast anything is belongs to no test."""

import json

import pytest
from support import command

from taebench.base.errors import TaeBenchError
from taebench.review.speed.commands import timed


@pytest.mark.slow
def test_the_register_is_timed_on_more_runs_and_the_project_is_left_alone(root):
    (root / "params.yaml").write_text("profile: toy\n" + (root / "params.yaml").read_text())
    before = sorted(root.glob("evidence/runs/**/*"))
    shown = command("taebench", "bench", "register", "--scale", "2", "--format", "json", cwd=root)
    found = json.loads(shown.stdout)
    small, large = found["small"], found["large"]
    assert (small["runs"], large["runs"]) == (2, 4)
    assert found["growth"]["trace"]["seconds"] == large["trace"]["seconds"] / small["trace"]["seconds"]
    assert sorted(root.glob("evidence/runs/**/*")) == before


@pytest.mark.integration
def test_a_childs_memory_counts_and_a_failed_command_gives_no_time(tmp_path):
    holding = "import time; held = b'x' * 300_000_000; time.sleep(3)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {holding!r}])"
    assert timed(tmp_path, "python", "-c", parent)["memory_gb"] > 0.3
    with pytest.raises(TaeBenchError, match="planted"):
        timed(tmp_path, "python", "-c", "raise SystemExit('planted')")
