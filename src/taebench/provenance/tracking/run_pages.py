"""What a run's page in MLflow shows: a description, and a figure of its estimates."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from taebench.base.templates import template_beside
from taebench.provenance.records.grounds import contract_of
from taebench.provenance.records.published import Run

# MLflow allows a description 8,000 characters, and the rest is for a reviewer's notes.
_LONGEST_DESCRIPTION = 5800
_CLOSING = (
    "*TAE-Bench writes the text from the bold title down to here, and `taebench verify` checks it. "
    "Your own notes go above or below it.*"
)
WITHDRAWN = "**Withdrawn.** This run's record is no longer in the evidence, so nothing here is verified."
_ESTIMATES_IN_TEXT, _INPUTS_IN_TEXT, _CELLS_IN_TEXT, _REASONS_IN_TEXT = 10, 5, 24, 4


class Context(NamedTuple):
    """What the register knows about a run, beyond its record."""

    # The experiment that it belongs in.
    group: str
    # The study, ID and verdict of each claim that rests on it.
    resting: Sequence[tuple[str, str, str]] = ()
    changed: Sequence[str] = ()
    # Rows of the view `sample_decodes`.
    decodes: Sequence[dict[str, Any]] = ()
    definition: str = ""
    group_description: str = ""
    # Its rows of the view `claim_evidence`.
    cells: Sequence[dict[str, Any]] = ()
    # Its headline metrics' rows of `results`, on every split.
    scores: Sequence[dict[str, Any]] = ()
    # Returns its judged item rows.
    items: Callable[[], list[dict[str, Any]]] = list
    # The hashes of the current records that those rows' texts come from.
    certifications: Sequence[str] = ()
    # Every claim of the project.
    claim_ids: Container[str] = ()


class Point(NamedTuple):
    """One named estimate with its interval."""

    name: str
    value: float
    low: float
    high: float


def as_markdown(value: Any) -> str:
    """Return a value on one line, with the characters that Markdown would read as markup escaped."""
    return re.sub(r"([\\|*_`<>&\[\]])", r"\\\1", " ".join(str(value).split()))


@cache
def _templates(escape_markup: bool) -> Any:
    return template_beside(__file__, text=as_markdown, autoescape=escape_markup).module


def _points(run: Run) -> list[Point]:
    metrics = run.record.metrics
    return [
        Point(name, value, metrics[f"{name}.ci_low"], metrics[f"{name}.ci_high"])
        for name, value in metrics.items()
        if f"{name}.ci_low" in metrics
    ]


def standing(run: Run, context: Context) -> str:
    """Return a run's phase, and whether it is current, such as "pilot, full, stale"."""
    phase = f"final, contract {contract_of(run)}" if contract_of(run) else f"pilot, {run.record.profile}"
    age = "superseded" if not run.entry.current else "stale" if context.changed else "current"
    return "archived" if run.is_archive else f"{phase}, {age}"


def _first_cells(cells: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return as many of the claims' cells as a description has room for, and at least one of each claim."""
    by_claim = [list(own) for _, own in groupby(cells, lambda cell: cell["claim_id"])]
    return [cell for own in by_claim for cell in own[: max(_CELLS_IN_TEXT // len(by_claim), 1)]]


def _padded(markdown: str) -> str:
    """End each table cell with a wide space, because MLflow sets one cell right against the next."""
    return re.sub(r"^\|(?! ---).*", lambda row: row[0].replace(" | ", "&emsp;| "), markdown, flags=re.M)


def description(run: Run, folder: str, context: Context) -> str:
    """Return the Markdown for a run's page in MLflow. `folder` is its path from the project's root."""
    points, gates = _points(run), defaultdict(list)
    for row in (row for row in context.scores if row["status"] == "gate_failed"):
        gates[row["reason"]].append(f"{row['task']} {row['factor']} ({row['split']})")
    shown = {
        "standing": standing(run, context),
        "cells": _first_cells(context.cells),
        "gates": [(reason, list(dict.fromkeys(own))) for reason, own in gates.items()][:_REASONS_IN_TEXT],
        "points": points[:_ESTIMATES_IN_TEXT],
        "plain": {} if points else dict(list(run.record.metrics.items())[:_ESTIMATES_IN_TEXT]),
        "inputs": _INPUTS_IN_TEXT,
    }
    text = _padded(_templates(False).description(run, folder, context, shown))
    if len(text) > _LONGEST_DESCRIPTION:
        text = text[:_LONGEST_DESCRIPTION].rpartition("\n")[0]
    return f"{text.strip()}\n\n{_CLOSING}"


def figure(run: Run) -> str | None:
    """Return an SVG of a run's estimates and intervals, or None if it has none.

    It is written directly, because a plotting library would take longer over each run than MLflow does.
    """
    if not (points := _points(run)):
        return None
    low, high = min(0, *(p.low for p in points)), max(1, *(p.high for p in points))
    return str(_templates(True).figure(run.name, points, low, high)).strip()
