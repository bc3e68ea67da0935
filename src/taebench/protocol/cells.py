"""Cells: where a method is to be scored. An evaluation takes a list of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.language.cohorts import PRIMARY_SPLIT, SPLITS
from taebench.protocol.energy import DOSES
from taebench.protocol.tasks import TASKS


class Cell(NamedTuple):
    """A task on one split at one dose."""

    task: str
    split: str
    dose: float = 1.0
    # The benchmark's factors that are neither edited nor read.
    skipped: frozenset[str] = frozenset()


def cells_for(
    tasks: Iterable[str] = TASKS, splits: Sequence[str] = SPLITS, doses: Sequence[float] = DOSES
) -> list[Cell]:
    """Return the cells of `tasks` on `splits`, with `doses` on the primary split. By default, every cell.

    A task that decodes nothing, such as reading, is on all of its splits whichever are asked for.
    """
    return [
        Cell(name, split, dose)
        for name in tasks
        for split in TASKS[name].fixed_splits or splits
        for dose in (doses if TASKS[name].has_doses and split == PRIMARY_SPLIT else (1.0,))
    ]


def main_cells(primary_only: bool) -> list[Cell]:
    """Return every cell, or with `primary_only` those that decode only the primary split at dose 1."""
    return cells_for(TASKS, (PRIMARY_SPLIT,), (1.0,)) if primary_only else cells_for()


def splits_and_doses(cells: Iterable[Cell], task: str) -> tuple[tuple[str, ...], tuple[float, ...]]:
    """Return the splits that `cells` ask of one task, and its doses on the primary split."""
    own = [cell for cell in cells if cell.task == task]
    for _, split, dose, _ in own:
        has_doses = TASKS[task].has_doses and split == PRIMARY_SPLIT
        if split not in TASKS[task].possible_splits or not (dose == 1 or (has_doses and dose > 0)):
            raise TaeBenchError(f"{task} has no cell on the split {split} at dose {dose:g}.")
    doses = (cell.dose for cell in own if cell.split == PRIMARY_SPLIT)
    return tuple(dict.fromkeys(cell.split for cell in own)), tuple(dict.fromkeys(doses))
