"""One method on one page: its scores beside the best built-in method, the nulls and the ceiling."""

from typing import Any, NamedTuple

from taebench.base.templates import template_beside
from taebench.protocol.tasks import TASKS
from taebench.report.labels import Entrant, rank_in_words
from taebench.report.markdown import interval, number


class MethodFacts(NamedTuple):
    """All that the page shows of a method."""

    name: str
    # Such as "contract 2".
    ground: str
    # Its rows of `runs`. Each also has `decodes`, and under `tasks` its headline scores with their rivals.
    runs: list[dict[str, Any]]
    # What came of each of its positive controls.
    controls: list[dict[str, Any]]
    # A sentence on what has changed since its runs were made, if anything has.
    staleness: str


def method_page(facts: MethodFacts) -> str:
    """Return the page, as HTML that needs no other file."""
    names = {own.__name__: own for own in (number, interval, rank_in_words, Entrant)} | {"tasks": TASKS}
    return template_beside(__file__, autoescape=True, lstrip_blocks=True, names=names).render(facts=facts)
