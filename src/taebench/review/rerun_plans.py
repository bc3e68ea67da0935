"""What it takes to build some runs again: whose source, which stages in which order, and which files."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.git import files_at, git, write_files
from taebench.base.source import PREFIX
from taebench.migrations import released_stages
from taebench.provenance.records.own_commit import Commits, changes_since
from taebench.provenance.records.published import RUNS, Run
from taebench.provenance.records.record import RECORD_FILE
from taebench.review.checks.locks import lock_of, locked_stages, records_of

Stages = dict[str, dict[str, Any]]


class Plan(NamedTuple):
    """How to build some runs again in one scratch folder."""

    runs: list[Run]
    # Whose source and parameters to use. None stands for the working tree.
    commit: str | None
    # Each stage's command line by the stage's name, in the order in which to run them.
    commands: dict[str, str]
    # The files that the runs read and that no stage makes.
    outside: set[str]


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


def _publishing_commits(root: Path) -> dict[str, str]:
    """Return the latest commit that added each run, by the name of the run's folder."""
    options = ("--reverse", "--diff-filter=A", "--no-renames", "--name-only", "-z", "--format=%x01%H")
    log = git("log", *options, "--", f"{RUNS}/*/{RECORD_FILE}", cwd=root) or ""
    entries = (entry.split("\0") for entry in log.split("\x01")[1:])
    return {PurePosixPath(path).parent.name: commit for commit, *paths in entries for path in paths}


def _stages_in(folder: Path) -> Stages:
    # One profile can read what another made, as the final one reads the default one's calibration.
    return {
        f"{lock.relative_to(folder).with_name('dvc.yaml')}:{name}": stage
        for lock in (*folder.glob("dvc.lock"), *sorted(folder.glob("stages/*/dvc.lock")))
        for name, stage in locked_stages(lock).items()
    }


def _stages_at(root: Path, commit: str | None) -> Stages:
    if commit is None:
        return _stages_in(root)
    with TemporaryDirectory() as folder:
        write_files(Path(folder), files_at(root, commit, ["dvc.lock", "stages"]) or {})
        return _stages_in(Path(folder))


def _makers(stages: Stages) -> dict[str, str]:
    return {out["path"]: name for name, stage in stages.items() for out in stage.get("outs", ())}


def _rows_behind(runs: list[Run]) -> set[PurePosixPath]:
    """Return the folders with the item rows of the runs' methods, their nulls and their paired readers."""
    paths = (file.path for run in runs for file in (*run.record.recipe.inputs, *run.record.outputs))
    return {file.parent for file in map(PurePosixPath, paths) if file.match("work/*/decode/*/*/data/*/*")}


def _plan(stages: Stages, runs: list[Run], commit: str | None) -> Plan:
    """Plan the stages that the runs need, each cut down to the methods or substrates that the runs read."""
    makers, needs, outside = _makers(stages), dict[str, set[str]](), set[str]()

    def maker(path: str) -> str | None:
        folders = (path, *map(str, PurePosixPath(path).parents))
        name = next((makers[folder] for folder in folders if folder in makers), None)
        if name is None and not path.startswith(("src/", "stages/", "work/")):
            outside.add(path)
        # Validating the parameters is no part of a result.
        return None if name is None or name.endswith((":watch", ":check", ":code", ":registered")) else name

    def need(name: str, paths: list[str] | None = None) -> None:
        paths = [dep["path"] for dep in stages[name].get("deps", ())] if paths is None else paths
        needs.setdefault(name, set()).update(earlier := set(filter(None, map(maker, paths))) - {name})
        for other in earlier - needs.keys():
            need(other)

    by_stage = defaultdict(list)
    for run in runs:
        if (name := maker(records_of(run))) is None:
            raise TaeBenchError(f"{lock_of(run)}: no stage makes {records_of(run)}")
        by_stage[name].append(run)
        need(name, [file.path for file in (*run.record.recipe.inputs, *run.record.outputs)])
        outside.update(file for file in run.record.recipe.code if not file.startswith("src/"))

    commands = {name: stage["cmd"] for name, stage in stages.items()}
    for name, own in by_stage.items():
        record, rows = own[0].record, sorted(_rows_behind(own))
        substrates = sorted({str(run.record.substrate) for run in own})
        is_read = any(name in earlier for earlier in needs.values())
        if ":study-" in name and not is_read:
            commands[name] += f" {shlex.join(substrates)}"
        elif ":score" in name and not is_read:
            start = commands[name].rpartition(f" {(subject := record.origin.removeprefix('score/'))}")[0]
            commands[name] = f"{start} {shlex.join([subject, *sorted({own.parts[4] for own in rows})])}"
        else:
            need(name)
            for other in released_stages.also_read(name, stages):
                needs[name].add(other)
                need(other)
    order = TopologicalSorter({name: sorted(earlier) for name, earlier in sorted(needs.items())})
    return Plan(runs, commit, {name: commands[name] for name in order.static_order()}, outside)


def plans_for(root: Path, runs: list[Run]) -> Iterator[Plan]:
    """Yield a plan for each commit that some of the runs were made at.

    A run's stages are those of the lock files that were committed with it, so a superseded run has them too.
    """
    commits, changes, published_in = Commits(root, runs), changes_since(root, runs), _publishing_commits(root)
    stages_at = cache(lambda commit: _stages_at(root, commit))
    groups = defaultdict(list)
    for run in runs:
        commit = _commit_to_run(root, run, commits, changes[run.entry.record_sha256])
        locked = published_in.get(run.folder.name) if commit else None
        groups[commit, locked if records_of(run) in _makers(stages_at(locked)) else None].append(run)
    for (commit, locked), own in groups.items():
        plan = _plan(stages_at(locked), own, commit)
        released_stages.require_runnable(own[0].name, plan.commands.values())
        yield plan
