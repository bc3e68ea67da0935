"""`verify --rerun`: build what one claim rests on again, in a scratch folder, with its own commit's code."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file
from taebench.base.git import files_at, write_files
from taebench.base.roots import with_own_programs
from taebench.base.source import PREFIX
from taebench.base.tables import read_table
from taebench.provenance.claims.wording import CAME_IN
from taebench.provenance.records.published import RUNS, Run, read_stored, visible_folders, whole_runs
from taebench.provenance.records.record import RECORD_FILE, Record, metric_name
from taebench.provenance.register.database import fetch, runs_called
from taebench.provenance.register.verdicts import cell_name
from taebench.provenance.stores import connect
from taebench.review.checks.findings import Findings
from taebench.review.checks.locks import records_of
from taebench.review.rerun_plans import Plan, plans_for

Row = dict[str, Any]
_CELL_KEYS = ("task", "factor", "variant", "split", "dose", "condition", "metric")
_TABLES = ("results.parquet", "measurements.parquet")


def lay_out(root: Path, plan: Plan, scratch: Path) -> None:
    """Fill the folder `scratch` with all that a plan's stages read and do not make."""
    project = ["evidence/grounds"]
    project += [] if plan.commit else ["src", "stages", "params.yaml", "evidence/contracts"]
    project += ["evidence/runs/final"] * any(run.record.phase == "final" for run in plan.runs)
    # Git may not track a user's data, so that comes from the working tree first.
    for name in (*project, *sorted(plan.outside)):
        if not (scratch / name).resolve().is_relative_to(scratch.resolve()):
            continue
        if (source := root / name).is_dir():
            shutil.copytree(source, scratch / name, dirs_exist_ok=True)
        elif source.is_file():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, scratch / name)
    if plan.commit:
        write_files(scratch, files_at(root, plan.commit, ["."]) or {})
        # The scratch folder has no history from which to take the weights that had left the tree.
        index = scratch / PREFIX / "substrates/reference.json"
        for name, entry in json.loads(index.read_bytes())["weights"].items() if index.exists() else ():
            if "commit" in entry:
                write_files(scratch, files_at(root, entry["commit"], [f"weights/{name}"]) or {})


def _build(plan: Plan, scratch: Path) -> None:
    for number, (name, command) in enumerate(plan.commands.items(), 1):
        print(f"[{number}/{len(plan.commands)}] {name}", file=sys.stderr, flush=True)
        # This is the lock's own command line, run as DVC would run it.
        if subprocess.run(command, shell=True, cwd=scratch, env=with_own_programs(), check=False).returncode:
            raise TaeBenchError(f"The rerun stopped in {name}. The project is unchanged.")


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


def _values_in(file: Path) -> pd.DataFrame:
    """Return a table of scores or measurements, or a record's diagnostics in that form."""
    if file.name != RECORD_FILE:
        return read_table(file)
    rows = pd.DataFrame(read_stored(file, Record).metrics.items(), columns=["metric", "value"])
    return rows.assign(ci_low=rows.value, ci_high=rows.value, status="measured")


def comparisons(folder: Path, run: Run, cells: list[Row]) -> Iterator[tuple[bool, str]]:
    """Yield whether the rerun's record in `folder` agrees with `run` in each of `cells`, with a line each."""
    if not (folder / RECORD_FILE).exists():
        yield False, f"{run.name}: its stage ran, and made no run of that name"
        return
    failure = read_stored(folder / RECORD_FILE, Record).details.get("failure")
    before = run.record.details.get("failure")
    if bool(failure) != bool(before):
        where = "in the rerun" if failure else "on record"
        yield False, f"{run.name} failed only {where}: {failure or before}"
        return
    if digest_of_file(folder / RECORD_FILE) == run.entry.record_sha256:
        yield True, f"{run.name}: the rerun's record has the same bytes"
    elif not cells:
        yield True, f"{run.name} was built again. Its record has other bytes, and it has no score to compare"
    tables = {file: _values_in(folder / file) for file in {cell["file"] for cell in cells}}
    yield from (compare(cell, tables[cell["file"]]) for cell in cells)


def cells_of_run(run: Run) -> list[Row]:
    """Return a run's own headline cells, in the form of a claim's."""
    if not (file := next((own.path for own in run.record.files if own.path in _TABLES), None)):
        return []
    table = read_table(run.folder / file).query("status == 'measured'")
    rows = table.astype(object).where(table.notna(), None).to_dict("records")

    def is_headline(row: Row) -> bool:
        name = metric_name(*(row[key] for key in ("task", "split", "factor", "variant", "metric")))
        return f"{name}.ci_low" in run.record.metrics and row["dose"] in (None, 1)

    about = {"file": file, "substrate": run.record.substrate, "method": run.record.method}
    return [row | about for row in rows if not run.record.method or is_headline(row)]


def runs_behind(root: Path, identifier: str) -> tuple[list[Run], list[Row]]:
    """Return the runs that a claim rests on, with its cells; or the runs of that name or ID, with none."""
    with connect(root) as register:
        sql = "FROM stored.evidence WHERE lower(claim_id) = lower(?) AND relation <> 'archived'"
        cells = fetch(register, sql, identifier := identifier.strip())
        claims = fetch(register, "FROM claims WHERE lower(claim_id) = lower(?)", identifier)
        if claims and not cells:
            raise TaeBenchError(f"{identifier} rests on no run of ours: {claims[0]['reason']}")
        if not (hashes := {row["record_sha256"] for row in cells or runs_called(register, identifier)}):
            raise TaeBenchError(
                f"There is no claim or run {identifier!r}. "
                '`taebench sql "SELECT claim_id FROM claims"` lists the claims.'
            )
    runs = [run for run in whole_runs(visible_folders(root / RUNS)) if run.entry.record_sha256 in hashes]
    if not runs:
        raise TaeBenchError(
            f"{identifier} was made elsewhere. `taebench trace {identifier}` says how to rerun it."
        )
    if not (staged := [run for run in runs if run.came_in == "pipeline"]):
        raise TaeBenchError(f"{identifier} was {CAME_IN[runs[0].came_in]}, so no stage of ours makes it.")
    return staged, cells


def rerun(root: Path, identifier: str, findings: Findings) -> None:
    """Build a claim's runs, or one run, in a scratch folder, and add to `findings` whether they agree."""
    runs, cells = runs_behind(root, identifier)
    # The stages run in processes of their own, where a missing library would end in a traceback.
    if not find_spec("torch"):
        raise ModuleNotFoundError(name="torch")
    for plan in list(plans_for(root, runs)):
        source = f"commit {plan.commit[:10]}" if plan.commit else "the working tree"
        source += "" if (root / PREFIX).is_dir() else " and the installed TAE-Bench"
        with TemporaryDirectory(prefix="taebench-rerun-") as scratch:
            lay_out(root, plan, Path(scratch))
            _build(plan, Path(scratch))
            findings.checked.append(
                f"{identifier}, by running {len(plan.commands)} stages elsewhere, from {source}"
            )
            for run in plan.runs:
                own = [cell for cell in cells if cell["record_sha256"] == run.entry.record_sha256]
                folder = Path(scratch, records_of(run), run.name)
                for agrees, line in comparisons(folder, run, own or cells_of_run(run)):
                    (findings.checked if agrees else findings.faults).append(line)
