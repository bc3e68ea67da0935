"""What `taebench bench` counts and reports. How fast anything is belongs to no test."""

import json

import pytest
from support import command

from taebench.base.errors import TaeBenchError
from taebench.base.yaml_files import read_yaml
from taebench.speed.commands import timed, with_more_items


@pytest.mark.slow
def test_the_register_is_timed_on_more_runs_and_the_project_is_left_alone(root):
    (root / "params.yaml").write_text("profile: toy\n" + (root / "params.yaml").read_text())
    before = sorted(root.glob("evidence/runs/**/*"))
    shown = command("taebench", "bench", "register", "--scale", "2", "--format", "json", cwd=root)
    timings = json.loads(shown.stdout)["timings"]
    assert [row["size"] for row in timings] == [2] * 4 + [4] * 4
    assert all(row["seconds"] > 0 < row["memory_gb"] for row in timings)
    assert sorted(root.glob("evidence/runs/**/*")) == before


@pytest.mark.integration
def test_a_childs_memory_counts_and_a_failed_command_gives_no_time(tmp_path):
    holding = "import time; held = b'x' * 300_000_000; time.sleep(1)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {holding!r}])"
    assert timed(tmp_path, "python", "-c", parent)["memory_gb"] > 0.3
    with pytest.raises(TaeBenchError, match="planted"):
        timed(tmp_path, "python", "-c", "raise SystemExit('planted')")


@pytest.mark.slow
def test_the_larger_project_has_more_test_items(tmp_path):
    sizes = []
    for times in (1, 3):
        (project := tmp_path / str(times)).mkdir()
        size, _ = with_more_items(project, times)
        sizes.append(read_yaml(project / "params.yaml")["cohorts"]["test_items"])
    assert size == sizes[1] == 3 * sizes[0]


def test_a_commands_memory_counts_a_process_whose_parent_has_ended(tmp_path):
    hold = "import time; held = b'x' * 300_000_000; time.sleep(1.5); open('done', 'w')"
    script = f'(python -c "{hold}" &); until test -e done; do sleep 0.1; done'
    assert 0.3 < timed(tmp_path, "bash", "-c", script)["memory_gb"] < 0.4
