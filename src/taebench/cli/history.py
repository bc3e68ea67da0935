"""`taebench diff`: what changed between two commits, and why."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from taebench.base.errors import first_few
from taebench.base.roots import find_root
from taebench.cli.output import printable
from taebench.cli.project import Plain

_SHOWN, _CLAIMS_EXPLAINED, _RUNS_SHOWN = 3, 5, 5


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


def _largest_move(run: dict[str, Any]) -> float:
    pairs = ((cell["before"], cell["after"]) for cell in run["values"])
    return max(
        (abs(old[0] - new[0]) for old, new in pairs if old and new and None not in (old[0], new[0])),
        default=0,
    )


def _lines(changes: dict[str, Any], everything: bool) -> Iterator[str]:
    """Yield the verdicts that changed, then the runs whose values moved most. The rest is counted."""
    claims, runs, gone_or_new = changes["claims"], [], defaultdict(list)
    moves = defaultdict(list)
    for claim in claims:
        move = f"{claim['before'] or 'absent'} → {claim['after'] or 'absent'}"
        moves[move].append(claim["claim_id"])
        if everything or len(claims) <= _CLAIMS_EXPLAINED:
            yield f"{claim['claim_id']}: {move}"
            yield from _because(claim["causes"], everything)
    if not everything and len(claims) > _CLAIMS_EXPLAINED:
        yield from (f"{move} ({len(own)}): {first_few(own, 6)}" for move, own in sorted(moves.items()))
    for run in changes["runs"]:
        own = (cause["what"] for cause in run["causes"] if cause["kind"] == "run")
        if fate := next((what for what in own if what.startswith(f"{run['run']} ")), None):
            gone_or_new[fate.rpartition(" ")[2]].append(run["run"])
        else:
            runs.append(run)
    runs.sort(key=_largest_move, reverse=True)
    for run in runs if everything else runs[:_RUNS_SHOWN]:
        yield f"{run['run']} ({run['profile']}): {len(run['values'])} values"
        cells = [f"{c['cell']}: {_estimate(c['before'])} → {_estimate(c['after'])}" for c in run["values"]]
        yield from (f"  {line}" for line in _first(cells, everything))
        yield from _because(run["causes"], everything)
    for fate, names in sorted(gone_or_new.items()):
        shown = first_few(names, len(names) if everything else _SHOWN)
        yield f"Runs that were {fate} ({len(names)}): {shown}"
    yield f"Claims that changed: {len(claims)}. Runs whose values changed: {len(runs)}." + (
        " --all lists them."
        * (not everything and (len(runs) > _RUNS_SHOWN or len(claims) > _CLAIMS_EXPLAINED))
    )


def diff(
    before: Annotated[str, typer.Argument(metavar="REV")],
    after: Annotated[
        str | None, typer.Argument(metavar="[REV]", help="By default, the working tree.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every claim, run, value and cause.")] = False,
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
