"""`taebench diff`: what changed between two commits, and why."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from taebench.base.roots import find_root
from taebench.cli.output import printable
from taebench.cli.project import Plain

_SHOWN = 3


def _estimate(estimate: tuple | None) -> str:
    if estimate is None or estimate[0] is None:
        return "none"
    return "{:.3f} [{:.3f}, {:.3f}]".format(*estimate)


def _first(lines: list[str], everything: bool) -> list[str]:
    return (
        lines if everything or len(lines) <= _SHOWN else [*lines[:_SHOWN], f"and {len(lines) - _SHOWN} more"]
    )


def _because(causes: list[dict[str, str]], everything: bool) -> Iterator[str]:
    for kind in dict.fromkeys(cause["kind"] for cause in causes):
        own = [cause["what"] for cause in causes if cause["kind"] == kind]
        yield f"  because of {kind}: {'; '.join(_first(own, everything))}"


def _lines(changes: dict[str, Any], everything: bool) -> Iterator[str]:
    for claim in changes["claims"]:
        yield f"{claim['claim_id']}: {claim['before'] or 'absent'} → {claim['after'] or 'absent'}"
        yield from _because(claim["causes"], everything)
    for run in changes["runs"]:
        yield f"{run['run']} ({run['profile']}): {len(run['values'])} values"
        if not any(
            cause["kind"] == "run" and cause["what"].startswith(f"{run['run']} ") for cause in run["causes"]
        ):
            cells = [
                f"{c['cell']}: {_estimate(c['before'])} → {_estimate(c['after'])}" for c in run["values"]
            ]
            yield from (f"  {line}" for line in _first(cells, everything))
        yield from _because(run["causes"], everything)
    yield f"Claims that changed: {len(changes['claims'])}. Runs whose values changed: {len(changes['runs'])}."


def diff(
    before: Annotated[str, typer.Argument(metavar="REV")],
    after: Annotated[
        str | None, typer.Argument(metavar="[REV]", help="By default, the working tree.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every value and cause, not the first three.")
    ] = False,
    output_format: Annotated[Plain, typer.Option("--format")] = Plain.TEXT,
) -> None:
    """Show which values and verdicts changed, and because of which parameter, code, library or input."""
    from taebench.review.history import Comparison, snapshot

    root = find_root()
    comparison = Comparison(snapshot(root, before), snapshot(root, after))
    changes = {"claims": list(comparison.claims()), "runs": list(comparison.runs())}
    if output_format == Plain.JSON:
        print(json.dumps(changes, indent=1))
    else:
        print(*map(printable, _lines(changes, everything)), sep="\n")
