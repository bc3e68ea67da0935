"""`taebench trace`: follow a study, a claim or a run down to its file hashes."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.base.errors import TaeBenchError, first_few
from taebench.provenance.claims.wording import (
    circumstances,
    other_verdicts,
    pilot_beside,
    rule_age,
    verdict_in_words,
)
from taebench.provenance.register.database import fetch
from taebench.provenance.register.lineage import SHORTEST_PREFIX, runs_called, with_upstream
from taebench.provenance.tracking.store import record_of_run

Row = dict[str, Any]
# So many cells and runs fit on one screen.
_CELLS_SHOWN, _RUNS_SHOWN = 4, 2


def _number(value: float | None, low: float | None, high: float | None) -> str:
    if value is None:
        return "no number"
    return f"{value:.3f}" + ("" if low is None or high is None else f" [{low:.3f}, {high:.3f}]")


def _claim(register: DuckDBPyConnection, claim: Row, everything: bool) -> Iterator[str]:
    yield f"{claim['claim_id']}: {verdict_in_words(claim)}"
    yield f"  §{claim['section']}: {claim['statement']}"
    reported = _number(claim["reported_value"], claim["reported_low"], claim["reported_high"])
    yield f"  reported  {reported} on {claim['reported_substrate']}"
    cells = fetch(register, "FROM claim_evidence WHERE claim_id = ? ORDER BY ALL", claim["claim_id"])
    # The cells that decide the verdict come first.
    cells.sort(key=lambda row: row["cell_verdict"] != claim["verdict"])
    for row in cells if everything else cells[:_CELLS_SHOWN]:
        measured = (
            row["status"] if row["value"] is None else _number(row["value"], row["ci_low"], row["ci_high"])
        )
        measured += pilot_beside(row)
        keys = ("task", "method", "variant", "factor", "condition", "metric")
        label = "archived" if row["relation"] == "archived" else "measured"
        cell = " ".join(filter(None, (row[key] for key in keys)))
        yield f"  {label}  {measured} on {row['substrate']} ({row['relation']}): {cell}; {circumstances(row)}"
    if not everything and len(cells) > _CELLS_SHOWN:
        yield f"            and {len(cells) - _CELLS_SHOWN} more cells"
    yield f"  because   {claim['reason']}"
    if beside := other_verdicts(claim):
        yield f"  beside    {beside}"
    if claim["rule"] != "[]":
        yield f"  rule      {rule_age(claim)}"
    yield f"  scope     {claim['scope']}"


def _access(text: str) -> str:
    return "; ".join(
        f"{key} {', '.join(value) if isinstance(value, list) else value}"
        for key, value in json.loads(text).items()
        if value
    )


def _run(register: DuckDBPyConnection, run: Row, *, access: bool, every_file: bool) -> Iterator[str]:
    phase = f"contract {run['contract']}" if run["contract"] else run["profile"]
    yield f"{run['name']} ({run['phase']}, {phase})" + ("" if run["is_current"] else ", no longer current")
    yield f"  MLflow    {run['mlflow_run_id']}"
    yield f"  commit    {run['git_commit'] or 'unknown'}{' with uncommitted changes' if run['dirty'] else ''}"
    if run["stale"]:
        yield f"  STALE     changed since: {first_few(run['changed'], 2)}"
    if access:
        yield f"  run_key   {run['run_key']}"
    if access and run["declared_access"]:
        yield f"  declared  {_access(run['declared_access'])}"
        yield f"  used      {_access(run['used_access'])}"
    sql = "FROM artifacts WHERE record_sha256 = ? ORDER BY role DESC, in_git DESC, path"
    files = fetch(register, sql, run["record_sha256"])
    tables = [own for own in files if own["path"].endswith(("/results.parquet", "/measurements.parquet"))]
    record = [own for own in files if own["path"] == f"{run['path']}/record.json"]
    for file in files if every_file else (tables or record)[:1]:
        yield f"  {file['role']:<9} {file['path']}"
        yield f"    sha256  {file['sha256']}"


def _runs(
    register: DuckDBPyConnection, records: list[str], everything: bool, *, access: bool
) -> Iterator[str]:
    found = with_upstream(register, records)
    own = [run for run in found if run["record_sha256"] in records]
    for run in found if everything else own[:_RUNS_SHOWN]:
        yield ""
        yield from _run(register, run, access=access or everything, every_file=everything)
    if not everything and found:
        yield ""
        if len(own) > _RUNS_SHOWN:
            yield f"Also: {first_few([run['name'] for run in own[_RUNS_SHOWN:]])}"
        if upstream := [run["name"] for run in found if run not in own]:
            yield f"Upstream: {first_few(upstream[::-1], 4)}"


def _study(register: DuckDBPyConnection, claims: list[Row], everything: bool) -> Iterator[str]:
    study = claims[0]["study_id"]
    yield f"{study}: {claims[0]['study_title']}"
    by_verdict = defaultdict(list)
    for claim in claims:
        by_verdict[verdict_in_words(claim)].append(claim["claim_id"])
        yield from ("", *_claim(register, claim, True)) if everything else ()
    yield from () if everything else (f"  {verdict}: {', '.join(own)}" for verdict, own in by_verdict.items())
    sql = """SELECT record_sha256 FROM claim_evidence WHERE study_id = $1
        UNION SELECT record_sha256 FROM runs WHERE is_current AND study_id = $1"""
    records = [row["record_sha256"] for row in fetch(register, sql, study)]
    yield from _runs(register, records, everything, access=False)


def _unknown(register: DuckDBPyConnection, identifier: str) -> TaeBenchError:
    sql = "SELECT name FROM runs UNION SELECT claim_id FROM claims UNION SELECT study_id FROM claims"
    close = ", ".join(get_close_matches(identifier, [row["name"] for row in fetch(register, sql)]))
    advice = f"Close: {close}." if close else 'List them with: taebench sql "SELECT claim_id FROM claims"'
    return TaeBenchError(f"No claim, study or run is called {identifier!r}. {advice}")


def trace(
    register: DuckDBPyConnection, identifier: str, everything: bool = True, root: Path | None = None
) -> Iterator[str]:
    """Yield the lines that describe a claim, a study or a run, and last the command that builds it again.

    `identifier` is a claim's or study's ID, a run's name, or the start of a run key, record hash or MLflow
    ID. With `root`, it may also be an ID that an earlier release gave in that project's MLflow store. Without
    `everything`, the lines fit on one screen.
    """
    wanted = identifier.strip().lower()
    if claims := fetch(register, "FROM claims WHERE lower(claim_id) = ?", wanted):
        name, sql = (
            claims[0]["claim_id"],
            "SELECT record_sha256, relation FROM claim_evidence WHERE claim_id = ?",
        )
        yield from _claim(register, claims[0], everything)
        cells = fetch(register, sql, name)
        yield from _runs(register, [row["record_sha256"] for row in cells], everything, access=False)
        command = f"taebench verify --rerun {name}" * any(row["relation"] != "archived" for row in cells)
    elif claims := fetch(register, "FROM claims WHERE lower(study_id) = ?", wanted):
        yield from _study(register, claims, everything)
        name, sql = claims[0]["study_id"], "SELECT command FROM stored.studies WHERE study_id = ?"
        command = "".join(row["command"] for row in fetch(register, sql, name))
    else:
        former = root and len(wanted) >= SHORTEST_PREFIX and record_of_run(root, wanted)
        runs = runs_called(register, former or wanted) or fetch(
            register, "FROM runs WHERE is_current AND lower(study_id) = ?", wanted
        )
        if not runs:
            raise _unknown(register, identifier)
        name, records = shlex.quote(identifier.strip()), [run["record_sha256"] for run in runs]
        sql = "SELECT DISTINCT claim_id FROM claim_evidence WHERE list_contains(?, record_sha256) ORDER BY 1"
        resting = [row["claim_id"] for row in fetch(register, sql, records)]
        yield f"Claims that rest on it: {first_few(resting, len(resting) if everything else 8) or 'none'}"
        yield from _runs(register, records, everything, access=True)
        command = f"taebench verify --rerun {runs[0]['mlflow_run_id']}" * (runs[0]["stage"] != "import")
    yield "" if everything else f"Every run and file: taebench trace {name} --all"
    if command:
        yield f"To build it again: {command}"
