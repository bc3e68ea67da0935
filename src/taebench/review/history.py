"""`taebench diff`: which values and verdicts differ between two commits, and what made them differ."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb

from taebench.base.errors import TaeBenchError
from taebench.base.git import files_at, write_files
from taebench.provenance.claims.claim import CLAIMS, load_claims
from taebench.provenance.records.published import RUNS, Run, visible_folders, whole_runs
from taebench.provenance.register.database import NO_DOWNLOADS, fetch
from taebench.provenance.register.register import fill
from taebench.provenance.tracking.fields import flattened

Row = dict[str, Any]
# (profile, run name)
RunName = tuple[str, str]
_VALUES = """
    SELECT record_sha256, concat_ws(' ', task, nullif(factor, ''), nullif(variant, ''), nullif(split, ''),
        'dose ' || dose, metric) AS cell, value, ci_low, ci_high FROM results
    UNION ALL SELECT record_sha256, metric || ' ' || condition, value, ci_low, ci_high FROM measurements"""
_CLAIM_FIELDS = ("reported_value", "reported_low", "reported_high", "rule", "rests_on")


class Snapshot(NamedTuple):
    """A project's current runs, values and claims, at one commit or in the working tree."""

    runs: dict[RunName, Run]
    # For each run, each cell's value and interval.
    values: dict[RunName, dict[str, tuple]]
    claims: dict[str, Row]
    runs_of_claim: dict[str, set[RunName]]


def _read(folder: Path) -> Snapshot:
    runs = [run for run in whole_runs(visible_folders(folder / RUNS)) if run.entry.current]
    names = {run.entry.record_sha256: (run.record.profile, run.name) for run in runs}
    found = Snapshot(dict(zip(names.values(), runs, strict=True)), defaultdict(dict), {}, defaultdict(set))
    with duckdb.connect(config=NO_DOWNLOADS) as register:
        fill(register, folder, runs, load_claims(folder), defaultdict(list))
        for sha256, cell, *estimate in register.execute(_VALUES).fetchall():
            found.values[names[sha256]][cell] = tuple(estimate)
        found.claims.update((claim["claim_id"], claim) for claim in fetch(register, "FROM claims"))
        for claim_id, sha256 in register.execute(
            "SELECT claim_id, record_sha256 FROM stored.evidence"
        ).fetchall():
            found.runs_of_claim[claim_id].add(names[sha256])
    return found


def snapshot(root: Path, revision: str | None) -> Snapshot:
    """Read the evidence at a git revision, or in the working tree if `revision` is None."""
    if revision is None:
        return _read(root)
    if (files := files_at(root, revision, [str(RUNS), str(CLAIMS)])) is None:
        raise TaeBenchError(f"{revision!r} is no commit of this project.")
    with TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        return _read(Path(folder))


def _changed(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


class Comparison:
    """The differences between two snapshots, with their causes."""

    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self.before, self.after = before, after
        self._makers = {file.path: name for name, run in after.runs.items() for file in run.record.outputs}
        self._causes: dict[RunName, list[Row]] = {}

    def causes(self, name: RunName) -> list[Row]:
        """Return why a run differs, as rows of `kind` and `what`.

        A changed input is followed upstream to the parameter, code or outside file that changed it.
        """
        if name not in self._causes:
            self._causes[name] = []
            unique = {(cause["kind"], cause["what"]): cause for cause in self._find_causes(name)}
            self._causes[name] = [unique[key] for key in sorted(unique)]
        return self._causes[name]

    def _find_causes(self, name: RunName) -> Iterator[Row]:
        if name not in self.before.runs or name not in self.after.runs:
            yield {
                "kind": "run",
                "what": f"{name[1]} was {'added' if name in self.after.runs else 'removed'}",
            }
            return
        runs = self.before.runs[name], self.after.runs[name]
        recipes = [run.record.recipe for run in runs]
        old, new = (flattened("", recipe.parameters) for recipe in recipes)
        for key in _changed(old, new):
            yield {
                "kind": "parameter",
                "what": f"{key[1:]}: {old.get(key, 'unset')} → {new.get(key, 'unset')}",
            }
        yield from ({"kind": "code", "what": path} for path in _changed(*(recipe.code for recipe in recipes)))
        old, new = (run.libraries for run in runs)
        libraries = [library for library in _changed(old, new) if library in old and library in new]
        for library in libraries:
            yield {"kind": "library", "what": f"{library}: {old[library]} → {new[library]}"}
        for path in _changed(*({file.path: file.sha256 for file in recipe.inputs} for recipe in recipes)):
            maker = self._makers.get(path)
            yield {"kind": "input", "what": f"the output of {maker[1]}" if maker else path}
            yield from self.causes(maker) if maker else ()
        if (
            recipes[0] == recipes[1]
            and not libraries
            and runs[0].entry.record_sha256 != runs[1].entry.record_sha256
        ):
            yield {
                "kind": "environment",
                "what": f"{name[1]} has the same recipe: another machine made it",
            }

    def runs(self) -> Iterator[Row]:
        """Yield each run whose values differ, with its causes and its cells, the largest change first."""
        for name in sorted(self.before.values.keys() | self.after.values.keys()):
            old, new = self.before.values.get(name, {}), self.after.values.get(name, {})
            cells: list[Row] = [
                {"cell": cell, "before": old.get(cell), "after": new.get(cell)} for cell in _changed(old, new)
            ]
            if cells:
                cells.sort(key=lambda cell: -abs(_value(cell["after"]) - _value(cell["before"])))
                yield {"profile": name[0], "run": name[1], "values": cells, "causes": self.causes(name)}

    def claims(self) -> Iterator[Row]:
        """Yield each claim whose verdict or whose own entry differs, with the causes."""
        for claim_id in sorted(self.before.claims.keys() | self.after.claims.keys()):
            old, new = self.before.claims.get(claim_id, {}), self.after.claims.get(claim_id, {})
            edited = [key for key in _CLAIM_FIELDS if old and new and old[key] != new[key]]
            if edited or old.get("verdict") != new.get("verdict"):
                names = (
                    self.before.runs_of_claim[claim_id] | self.after.runs_of_claim[claim_id]
                    if old and new
                    else ()
                )
                causes = [{"kind": "claim", "what": _edit(key, old[key], new[key])} for key in edited]
                causes += {
                    cause["what"]: cause for name in sorted(names) for cause in self.causes(name)
                }.values()
                yield {
                    "claim_id": claim_id,
                    "before": old.get("verdict"),
                    "after": new.get("verdict"),
                    "causes": causes,
                }


def _edit(field: str, old: Any, new: Any) -> str:
    return f"{field}: {old} → {new}" if field.startswith("reported") else f"its {field} was edited"


def _value(estimate: tuple | None) -> float:
    return (estimate and estimate[0]) or 0.0
