"""Runs methods on a substrate: each one's answers are all committed, and only then is any decoded."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from pydantic import Field

from taebench.language.cohorts import PRIMARY_SPLIT
from taebench.methods.access import Task
from taebench.methods.api import Method
from taebench.parallel import run_jobs
from taebench.protocol.attempt import Attempt, Judge
from taebench.protocol.bench import Bench
from taebench.protocol.commitments import Vault
from taebench.protocol.lab import MeteredLab, ShuffledLab
from taebench.protocol.tasks import absence, composition, editing, prediction, reading, reconstruction
from taebench.settings import Settings

# I2 goes first, because the other tasks show the method counterfactual vectors and true edits.
_ASK: dict[Task, Callable[[Attempt, Task], list[Judge]]] = {
    "I2": editing.ask,
    "R1": reading.ask,
    "R2": reading.ask,
    "A1": absence.ask,
    "C1": reconstruction.ask,
    "C2": composition.ask,
    "I1": prediction.ask,
}


class EvaluationSettings(Settings):
    seed: int = Field(ge=0)
    # How often each editor is refitted on shuffled pairs.
    refit_draws: int = Field(ge=1, le=20)


@dataclass(frozen=True)
class Evaluation:
    # One row for each item or question, by task.
    rows: dict[str, pd.DataFrame]
    # (task, factor) cells within the declared tasks that the method does not handle.
    unsupported: list[tuple[Task, str]]
    used_access: dict[str, Any]
    compute_seconds: float
    diagnostics: dict[str, float]


def _attempt(
    method: Method, bench: Bench, seed: int, folder: Path, draw: int | None, primary_only: bool
) -> Evaluation:
    """The method itself, or with `draw` its refit on shuffled pairs."""
    tasks = _tasks(method, draw)
    refit = "" if draw is None else f"shuffled-{draw}"
    lab = MeteredLab(bench, method, seed) if draw is None else ShuffledLab(bench, method, seed, draw)
    rows: dict[str, list[pd.DataFrame]] = defaultdict(list)
    with TemporaryDirectory() as scratch:
        # A null's answers follow from the seed, so only their hashes are kept.
        vault = Vault(method.name, Path(scratch) if refit or method.kind == "null" else folder / "answers")
        attempt = Attempt(bench, method, lab, vault, seed, refit)
        if primary_only:
            attempt.splits, attempt.doses = (PRIMARY_SPLIT,), (1.0,)
        judges: list[tuple[Task, Judge]] = []
        for task in tasks:
            lab.meter.use("tasks", task)
            judges += [(task, judge) for judge in _ASK[task](attempt, task)]
        vault.seal(folder / f"commitments{refit and '-'}{refit}.json")
        for task, judge in judges:
            rows[task].append(judge())
    return Evaluation(
        rows={task: pd.concat(frames, ignore_index=True) for task, frames in rows.items()},
        unsupported=sorted(set(attempt.unsupported)),
        used_access=lab.meter.used(),
        compute_seconds=lab.meter.compute_seconds,
        diagnostics=lab.diagnostics,
    )


def _tasks(method: Method, draw: int | None) -> list[Task]:
    """Only the editors of methods are refitted."""
    declared = [task for task in _ASK if task in method.access.tasks]
    if draw is None:
        return declared
    return ["I2"] if "I2" in declared and method.kind == "method" else []


def evaluate(
    methods: Sequence[Method],
    bench: Bench,
    settings: EvaluationSettings,
    folder: Path,
    *,
    primary_only: bool = False,
) -> list[Evaluation]:
    """Each method's commitments go in a subfolder of `folder` with its name.

    With `primary_only`, answers are decoded on the primary split at dose 1 alone. Reading is as always.
    """
    plan = [
        (method, draw)
        for draw in (None, *range(settings.refit_draws))
        for method in methods
        if draw is None or _tasks(method, draw)
    ]
    jobs = [
        partial(_attempt, method, bench, settings.seed, folder / method.name, draw, primary_only)
        for method, draw in plan
    ]
    done = run_jobs(jobs, "fitting and decoding")
    evaluations = []
    for method in methods:
        own = [evaluation for (planned, _), evaluation in zip(plan, done, strict=True) if planned is method]
        rows = {
            task: pd.concat([part.rows[task] for part in own if task in part.rows], ignore_index=True)
            for task in own[0].rows
        }
        evaluations.append(replace(own[0], rows=rows))
    return evaluations
