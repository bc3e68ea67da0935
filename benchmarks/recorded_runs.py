"""Time a script that records a hundred runs, and then a thousand, with the register's build and a `trace`.

Usage: python benchmarks/recorded_runs.py
"""

from pathlib import Path

from taebench.speed.commands import growth, timed

SCRIPT = """from taebench.api import record_run
for n in range({count}):
    with record_run("S", substrate=f"seed-{{n}}", parameters={{"seed": n}}, inputs=["params.yaml"]) as run:
        run.rate("kept", [item % (n + 2) > 0 for item in range(300)], families=[*range(30)] * 10)
"""


def with_recorded_runs(project: Path, times: int) -> tuple[int, list[str]]:
    """Make a new project with a script that records `times` a hundred runs."""
    timed(project, "taebench", "init", ".")
    (project / "record.py").write_text(SCRIPT.format(count=100 * times))
    return 100 * times, ["python record.py", "taebench sql 'SELECT 1'", "taebench trace recorded.S.seed-0"]


for row in growth(10, with_recorded_runs):
    print("{size:>5} runs: {seconds:6.1f} s for {command}".format(**row))
