"""Compare the evidence of two commits, for `taebench diff` and for the lines that end `taebench repro`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.git import files_at, git, write_files
from taebench.base.templates import template_beside
from taebench.provenance.claims.claim import CLAIMS, load_claims
from taebench.provenance.records.contracts import CONTRACTS, GROUNDS
from taebench.provenance.records.packs import PACKS
from taebench.provenance.records.published import RUNS, Run, visible_folders, whole_runs
from taebench.provenance.register.database import NO_DOWNLOADS, QUERIES, Row, fetch
from taebench.provenance.register.register import fill, with_runs_from_elsewhere
from taebench.provenance.tracking.fields import flattened

# (profile, run name)
RunName = tuple[str, str]
_CLAIM_FIELDS = ("reported_value", "reported_low", "reported_high", "rule", "rests_on")


class Snapshot(NamedTuple):
    """A project's current runs, values and claims, at one commit or in the working tree."""

    runs: dict[RunName, Run]
    # For each run, each cell's value and interval.
    values: dict[RunName, dict[str, tuple]]
    claims: dict[str, Row]
    runs_of_claim: dict[str, set[RunName]]


def snapshot(root: Path, revision: str | None) -> Snapshot:
    """Read the evidence at a git revision, or in the working tree if `revision` is None."""
    if revision is not None:
        if (files := files_at(root, revision, map(str, (RUNS, CLAIMS, CONTRACTS, GROUNDS, PACKS)))) is None:
            raise TaeBenchError(f"{revision!r} is no commit of this project.")
        with TemporaryDirectory() as folder:
            write_files(Path(folder), files)
            return snapshot(Path(folder), None)
    every = with_runs_from_elsewhere(root, whole_runs(visible_folders(root / RUNS)))
    runs = [run for run in every if run.entry.current]
    names = {run.entry.record_sha256: (run.record.profile, run.name) for run in runs}
    found = Snapshot(dict(zip(names.values(), runs, strict=True)), defaultdict(dict), {}, defaultdict(set))
    with duckdb.connect(config=NO_DOWNLOADS) as register:
        fill(register, root, runs, load_claims(root), defaultdict(list))
        for sha256, cell, *estimate in register.execute(QUERIES["every_value"]).fetchall():
            found.values[names[sha256]][cell] = tuple(estimate)
        found.claims.update((claim["claim_id"], claim) for claim in fetch(register, "FROM claims"))
        for row in fetch(register, "SELECT claim_id, record_sha256 FROM stored.evidence"):
            found.runs_of_claim[row["claim_id"]].add(names[row["record_sha256"]])
    return found


def _changed(before: Mapping, after: Mapping, *, absent: Any = None) -> list[tuple[Any, Any, Any]]:
    """Return each key whose value differs, with its two values."""
    both = ((key, before.get(key, absent), after.get(key, absent)) for key in sorted({*before, *after}))
    return [(key, old, new) for key, old, new in both if old != new]


def _own_causes(old: Run, new: Run) -> Iterator[tuple[str, str]]:
    """Yield the kind and the description of each difference between two runs' recipes."""
    recipes = old.record.recipe, new.record.recipe
    for key, *values in _changed(*(flattened("", recipe.parameters) for recipe in recipes), absent="unset"):
        yield "parameter", "{}: {} → {}".format(key[1:], *values)
    yield from (("code", path) for path, *_ in _changed(*(recipe.code for recipe in recipes)))
    libraries = [change for change in _changed(old.libraries, new.libraries) if None not in change]
    yield from (("library", "{}: {} → {}".format(*change)) for change in libraries)
    for path, *_ in _changed(*({file.path: file.sha256 for file in recipe.inputs} for recipe in recipes)):
        yield "input", path
    if recipes[0] == recipes[1] and not libraries and old.entry.record_sha256 != new.entry.record_sha256:
        yield "environment", f"{new.name} has the same recipe: another machine made it"


def _move(cell: Row) -> float:
    old, new = ((cell[when] or [None])[0] for when in ("before", "after"))
    return 0 if None in (old, new) else abs(new - old)


def changes(before: Snapshot, after: Snapshot) -> dict[str, list[Row]]:
    """Return the `claims` whose verdict or entry differs, and the `runs` whose values do, with the causes.

    The largest moves come first. A changed input is followed upstream to whatever changed it.
    """
    makers = {file.path: name for name, run in after.runs.items() for file in run.record.outputs}

    def fate(name: RunName) -> str:
        return "added" if name not in before.runs else "changed" if name in after.runs else "removed"

    def causes(names: Iterable[RunName]) -> list[Row]:
        found, queue = set[tuple[str, str]](), list(names)
        for name in queue:
            if fate(name) != "changed":
                found.add(("run", f"{name[1]} was {fate(name)}"))
                continue
            for kind, what in _own_causes(before.runs[name], after.runs[name]):
                maker = makers.get(what) if kind == "input" else None
                found.add((kind, f"the output of {maker[1]}" if maker else what))
                queue += [maker] if maker and maker not in queue else []
        return [{"kind": kind, "what": what} for kind, what in sorted(found)]

    claims, runs = [], []
    for name, old, new in _changed(before.values, after.values, absent={}):
        cells = [{"cell": cell, "before": was, "after": now} for cell, was, now in _changed(old, new)]
        run = {"profile": name[0], "run": name[1], "fate": fate(name)}
        runs.append(run | {"values": sorted(cells, key=_move, reverse=True), "causes": causes([name])})
    for key, old, new in _changed(before.claims, after.claims, absent={}):
        edits = [
            f"{field}: {old[field]} → {new[field]}" if "reported" in field else f"its {field} was edited"
            for field in _CLAIM_FIELDS
            if old and new and old[field] != new[field]
        ]
        verdicts = {"before": old.get("verdict"), "after": new.get("verdict")}
        if edits or verdicts["before"] != verdicts["after"]:
            why = [{"kind": "claim", "what": edit} for edit in edits]
            why += causes(before.runs_of_claim[key] | after.runs_of_claim[key] if old and new else ())
            claims.append({"claim_id": key, **verdicts, "causes": why})
    return {"claims": claims, "runs": sorted(runs, key=lambda run: -_move(run["values"][0]))}


def _measured(found: Snapshot, profile: str) -> dict[str, tuple]:
    runs = ((run, cells) for (shelf, run), cells in found.values.items() if shelf == profile)
    return {f"{run} {cell}": own for run, cells in runs for cell, own in cells.items() if own[0] is not None}


def against_committed(root: Path, profile: str) -> list[str]:
    """Return the lines that compare a profile's results with the last commit's, if that has its runs."""
    if not git("ls-tree", "HEAD", "--", shelf := (RUNS / profile).as_posix(), cwd=root):
        return []
    if not git("status", "--porcelain", "--", shelf, cwd=root):
        return ["Against the committed results: every record has the same bytes."]
    before, after = snapshot(root, "HEAD"), snapshot(root, None)
    old, new = _measured(before, profile), _measured(after, profile)
    moves = {name: abs(new[name][0] - old[name][0]) for name in sorted(old.keys() & new.keys())}
    template = template_beside(__file__, names={"first_few": first_few, "median": median})
    return template.render(old=old, new=new, moves=moves, was=before.claims, now=after.claims).splitlines()
