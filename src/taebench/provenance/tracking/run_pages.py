"""What a run's page in MLflow shows: a description, and a figure of its estimates."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from taebench.base.templates import template_beside
from taebench.provenance.records.published import Run

# MLflow refuses a tag of more than 8,000 characters.
_LONGEST_DESCRIPTION = 7900
_ESTIMATES_IN_TEXT, _ESTIMATES_IN_FIGURE, _INPUTS_IN_TEXT = 12, 70, 8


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


class Point(NamedTuple):
    """One named estimate with its interval."""

    name: str
    value: float
    low: float
    high: float


def _as_text(value: Any) -> str:
    """Return a value on one line, with the characters that Markdown would read as markup escaped."""
    return re.sub(r"([\\|*_`<>&\[\]])", r"\\\1", " ".join(str(value).split()))


@cache
def _templates(escape_markup: bool) -> Any:
    return template_beside(__file__, text=_as_text, autoescape=escape_markup).module


def _points(run: Run) -> list[Point]:
    metrics = run.record.metrics
    return [
        Point(name, value, metrics[f"{name}.ci_low"], metrics[f"{name}.ci_high"])
        for name, value in metrics.items()
        if f"{name}.ci_low" in metrics
    ]


def description(run: Run, folder: str, context: Context) -> str:
    """Return the Markdown for a run's page in MLflow. `folder` is its path from the project's root."""
    points = _points(run)
    plain = {} if points else dict(list(run.record.metrics.items())[:_ESTIMATES_IN_TEXT])
    limits = {"estimates": _ESTIMATES_IN_TEXT, "inputs": _INPUTS_IN_TEXT}
    return _templates(False).description(run, folder, context, points, plain, limits)[:_LONGEST_DESCRIPTION]


def figure(run: Run) -> str | None:
    """Return an SVG of a run's estimates and intervals, or None if it has none.

    It is written directly, because a plotting library would take longer over each run than MLflow does.
    """
    if not (points := _points(run)[:_ESTIMATES_IN_FIGURE]):
        return None
    low, high = max(min(0, *(p.low for p in points)), -2), min(max(1, *(p.high for p in points)), 2)
    return str(_templates(True).figure(run.name, points, low, high)).strip()
