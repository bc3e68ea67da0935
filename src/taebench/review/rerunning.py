"""`verify --rerun`: build what one claim rests on again, in a scratch folder, with its own commit's code."""

import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.files import digest_of_file
from taebench.base.git import files_at, write_files
from taebench.base.roots import with_own_programs
from taebench.base.source import PREFIX
from taebench.base.tables import read_table
from taebench.provenance.checks.findings import Findings
from taebench.provenance.checks.locks import lock_of, locked_stages
from taebench.provenance.records.own_commit import Commits
from taebench.provenance.records.published import RUNS, Run, visible_folders, whole_runs
from taebench.provenance.records.record import RECORD_FILE, metric_name
from taebench.provenance.records.staleness import changes_since
from taebench.provenance.register.database import fetch
from taebench.provenance.register.lineage import runs_called
from taebench.provenance.register.verdicts import cell_name
from taebench.provenance.stores import connect

Row = dict[str, Any]
_CELL_KEYS = ("task", "factor", "variant", "split", "dose", "condition", "metric")
_TABLES = ("results.parquet", "measurements.parquet")


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _records_of(run: Run) -> str:
    return f"work/{run.record.profile}/{run.record.origin}/records"


def commands_for(root: Path, wanted: list[Run]) -> tuple[list[tuple[str, str]], set[str]]:
    """Return the stages that the runs need, in order and with their commands, and the outside inputs.

    Outside inputs are the files that no stage makes. A stage that scores every method family, or studies
    every substrate, is cut down to those that the runs read.
    """
    stages = {
        f"{lock.with_name('dvc.yaml')}:{name}": stage
        for lock in sorted({lock_of(run) for run in wanted})
        for name, stage in locked_stages(root / lock).items()
    }
    makers = {out["path"]: name for name, stage in stages.items() for out in stage.get("outs", ())}
    needs: dict[str, set[str]] = {}
    outside: set[str] = set()

    def maker(path: str) -> str | None:
        name = next((name for folder, name in makers.items() if _within(path, folder)), None)
        if name is None and not path.startswith(("src/", "stages/", "work/")):
            outside.add(path)
        # Validating the parameters is no part of a result.
        return None if name is None or name.endswith((":check", ":code", ":registered")) else name

    def need(name: str, paths: list[str]) -> None:
        needs.setdefault(name, set()).update(earlier := set(filter(None, map(maker, paths))) - {name})
        for other in earlier - needs.keys():
            need(other, [dep["path"] for dep in stages[other].get("deps", ())])

    commands = {name: stage["cmd"] for name, stage in stages.items()}
    for run in wanted:
        if (name := maker(_records_of(run))) is None:
            raise TaeBenchError(f"{lock_of(run)}: no stage makes {_records_of(run)}")
        need(name, [file.path for file in (*run.record.recipe.inputs, *run.record.outputs)])
        outside.update(file for file in run.record.recipe.code if not file.startswith("src/"))
        if ":study-" in name:
            commands[name] += f" {run.record.substrate}"
        elif ":submit@" in name:
            # A submission runs on every substrate, beside every method family.
            need(name, [dep["path"] for dep in stages[name]["deps"]])
            needs[name] |= (decoding := {other for other in stages if ":decode-" in other})
            for other in decoding:
                need(other, [dep["path"] for dep in stages[other]["deps"]])
        elif ":score@" in name:
            families = sorted(
                other.partition(":decode-")[2].partition("@")[0]
                for other in needs[name]
                if ":decode-" in other
            )
            commands[name] = " ".join(
                [
                    commands[name].partition(f" {run.record.substrate} ")[0],
                    str(run.record.substrate),
                    *families,
                ]
            )
    graph = {name: sorted(earlier) for name, earlier in sorted(needs.items())}
    return [(name, commands[name]) for name in TopologicalSorter(graph).static_order()], outside


def _commit_to_run(root: Path, run: Run, commits: Commits, changes: list[str]) -> str | None:
    """Return the run's own commit, or None to use the working tree if that still matches the recipe."""
    if commits.departures(run) == []:
        return run.stamp.git_commit
    # A user's project runs the installed package, whatever has changed in that.
    if changed := [name for name in changes if (root / PREFIX).is_dir() or not name.startswith(PREFIX)]:
        raise TaeBenchError(
            f"{run.name} cannot be rerun: {first_few(changed)} changed since, and this clone has no commit "
            f"with its recipe. Its stamp names {run.stamp.git_commit or 'none'}. "
            "If the clone is shallow, run `git fetch --unshallow`."
        )
    return None


def _build(root: Path, scratch: Path, wanted: list[Run], commit: str | None) -> int:
    commands, outside = commands_for(root, wanted)
    project = ("src", "stages", "params.yaml")
    # Git may not track a user's data, so that comes from the working tree first.
    for name in (*(() if commit else project), *sorted(outside)):
        if (source := root / name).is_dir():
            shutil.copytree(source, scratch / name, dirs_exist_ok=True)
        elif source.is_file() and source != scratch / name:
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, scratch / name)
    if commit:
        tracked = (name for name in outside if (root / name).resolve().is_relative_to(root.resolve()))
        write_files(scratch, files_at(root, commit, [*project, *tracked]) or {})
    for number, (name, command) in enumerate(commands, 1):
        print(f"[{number}/{len(commands)}] {name}", file=sys.stderr, flush=True)
        # This is the lock's own command line, run as DVC would run it.
        if subprocess.run(command, shell=True, cwd=scratch, env=with_own_programs(), check=False).returncode:
            raise TaeBenchError(f"The rerun stopped in {name}. The project is unchanged.")
    return len(commands)


def compare(cell: Row, again: pd.DataFrame) -> tuple[bool, str]:
    """Return whether a recorded cell agrees with the rerun's table `again`, and a line that says so.

    They agree if the two intervals overlap, because another machine trains other weights.
    """
    for key in set(_CELL_KEYS) & set(again.columns):
        again = again[again[key].isna() if cell[key] is None else again[key] == cell[key]]
    row, name = next(again.itertuples(), None), cell_name(cell)
    if row is None or row.status != "measured" or cell["status"] != "measured":
        status = row.status if row else "missing"
        return status == cell["status"], f"{name} is {status} in the rerun, and {cell['status']} on record"
    before = f"{cell['value']:.3f} [{cell['ci_low']:.3f}, {cell['ci_high']:.3f}]"
    agrees = row.ci_low <= cell["ci_high"] + 1e-6 and cell["ci_low"] <= row.ci_high + 1e-6
    after = f"{row.value:.3f} [{row.ci_low:.3f}, {row.ci_high:.3f}]"
    return agrees, f"{name} is {after} in the rerun, and {before} on record"


def _comparisons(scratch: Path, run: Run, cells: list[Row]) -> Iterator[tuple[bool, str]]:
    folder = scratch / _records_of(run) / run.name
    if digest_of_file(folder / RECORD_FILE) == run.entry.record_sha256:
        yield True, f"{run.name}: the rerun's record has the same bytes"
    elif not any(cell["record_sha256"] == run.entry.record_sha256 for cell in cells):
        yield True, f"{run.name} was built again. Its record has other bytes, and it has no score to compare"
    for cell in cells:
        if cell["record_sha256"] == run.entry.record_sha256:
            yield compare(cell, read_table(folder / cell["file"]))


def _cells_of_run(run: Run) -> list[Row]:
    """Return a run's own headline cells, in the form of a claim's."""
    if not (file := next((own.path for own in run.record.files if own.path in _TABLES), None)):
        return []
    rows = read_table(run.folder / file).query("status == 'measured'")
    if run.record.method:
        names = map(metric_name, rows.task, rows.split, rows.factor, rows.variant, rows.metric)
        rows = rows[[f"{name}.ci_low" in run.record.metrics for name in names] & (rows.dose.fillna(1) == 1)]
    about = {"record_sha256": run.entry.record_sha256, "file": file, "substrate": run.record.substrate}
    return [row | about for row in rows.astype(object).where(rows.notna(), None).to_dict("records")]


def rerun(root: Path, claim_id: str, findings: Findings) -> None:
    """Build a claim's runs, or one run, in a scratch folder, and add to `findings` whether they agree."""
    with connect(root) as register:
        cells = fetch(
            register,
            "FROM stored.evidence WHERE lower(claim_id) = lower(?) AND relation <> 'archived'",
            claim_id,
        )
        if claims := fetch(register, "FROM claims WHERE lower(claim_id) = lower(?)", claim_id):
            hashes = {cell["record_sha256"] for cell in cells}
            if not hashes:
                raise TaeBenchError(f"{claim_id} rests on no run of ours: {claims[0]['reason']}")
        elif not (hashes := {run["record_sha256"] for run in runs_called(register, claim_id)}):
            raise TaeBenchError(
                f"There is no claim or run {claim_id!r}. `taebench trace STUDY` lists a study's claims."
            )
    wanted = [run for run in whole_runs(visible_folders(root / RUNS)) if run.entry.record_sha256 in hashes]
    cells = cells or [cell for run in wanted for cell in _cells_of_run(run)]
    commits, changes, by_commit = Commits(root, wanted), changes_since(root, wanted), defaultdict(list)
    for run in wanted:
        by_commit[_commit_to_run(root, run, commits, changes[run.entry.record_sha256])].append(run)
    for commit, runs in by_commit.items():
        source = f"commit {commit[:10]}" if commit else "the working tree"
        source += "" if (root / PREFIX).is_dir() else " and the installed TAE-Bench"
        with TemporaryDirectory(prefix="taebench-rerun-") as scratch:
            stages = _build(root, Path(scratch), runs, commit)
            findings.checked.append(f"{claim_id}, by running {stages} stages elsewhere, from {source}")
            for agrees, line in (found for run in runs for found in _comparisons(Path(scratch), run, cells)):
                (findings.checked if agrees else findings.faults).append(line)
