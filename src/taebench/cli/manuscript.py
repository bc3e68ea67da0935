"""`taebench audit`: check a manuscript's numbers against the register."""

import json
from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root
from taebench.cli.output import printable
from taebench.cli.project import Plain

if TYPE_CHECKING:
    from taebench.review.auditing import Audit
    from taebench.review.manuscripts import Manuscript, Token

# More lines than this about numbers that are not wrong are only counted.
_SHOWN = 5


class Against(StrEnum):
    """What a manuscript's numbers are compared with: the values that the claims report, or our results."""

    REPORTED = "reported"
    MEASURED = "measured"


def _report(found: "Audit", manuscript: "Manuscript") -> dict[str, Any]:
    def printed(token: "Token") -> dict[str, Any]:
        return {"file": str(token.file), "line": token.line, "printed": token.text}

    def rows(keep: Any) -> list[dict[str, Any]]:
        return [
            printed(m.token) | {"claim_id": m.claim_id, "field": m.field, "expected": list(m.expected)}
            for m in found.mentions
            if keep(m)
        ]

    return {
        "mismatches": rows(lambda mention: not mention.matches),
        "matches": rows(lambda mention: mention.expected and mention.matches),
        "unchecked": rows(lambda mention: not mention.expected),
        "uncovered": [printed(token) for token in found.uncovered],
        "unplaced": [printed(token) | {"cause": token.doubt} for token in found.unplaced],
        "unread": [{"file": str(at.file), "line": at.line, "cause": why} for at, why in manuscript.unread],
        "not_found": [{"claim_id": claim_id, "mentions": cues} for claim_id, cues in found.lost.items()],
    }


def _lines(
    file: Path, report: dict[str, Any], against: Against, everything: bool, strict: bool
) -> Iterator[str]:
    def place(row: dict[str, Any]) -> str:
        return f"{row['file']}:{row['line']}"

    for row in report["mismatches"]:
        low, high = (f"{extreme(row['expected']):.6g}" for extreme in (min, max))
        expected = low if low == high else f"{low} to {high}"
        yield (
            f"{place(row)}: MISMATCH: {row['claim_id']} is printed as {row['printed']}, "
            f"but its {against} {row['field']} is {expected}"
        )
    yield from (f"{place(row)}: NOT READ: {row['cause']}" for row in report["unread"])
    yield from (f"{place(row)}: cannot place {row['printed']}: {row['cause']}" for row in report["unplaced"])
    for claim in report["not_found"] if everything or strict else ():
        yield f"{file}: not found: {claim['claim_id']}, sought as {'; '.join(claim['mentions'])}"
    uncovered = defaultdict(list)
    for number in report["uncovered"]:
        uncovered[place(number)].append(number["printed"])
    lesser = [
        *(
            f"{place(row)}: unchecked: {row['claim_id']} has no {against} {row['field']}"
            for row in report["unchecked"]
        ),
        *(f"{line}: no claim covers {', '.join(numbers)}" for line, numbers in uncovered.items()),
    ]
    yield from lesser if everything or len(lesser) <= _SHOWN else ()
    yield (
        f"{len(report['matches'])} numbers match, and {len(report['mismatches'])} do not. "
        f"{len(report['unchecked'])} have nothing to be compared with. "
        f"No claim covers {len(report['uncovered'])}. "
        + f"{len(report['unplaced'])} could not be placed. " * bool(report["unplaced"])
        + f"Claims with a mention that was not found: {len(report['not_found'])}."
        + " --all lists them." * (not everything)
    )


def audit(
    file: Annotated[Path, typer.Argument(help="Markdown, or LaTeX if it ends in .tex.")],
    against: Annotated[
        Against, typer.Option(help="The manuscript's own values, or our results.")
    ] = Against.REPORTED,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail if a mention is not found, or a number not placed.")
    ] = False,
    output_format: Annotated[Plain, typer.Option("--format")] = Plain.TEXT,
    everything: Annotated[bool, typer.Option("--all", help="Also list what is only counted.")] = False,
) -> None:
    """Check each registered number in a manuscript. Exit 1 on a mismatch, or a part that is not read."""
    from taebench.provenance.claims.claim import load_claims
    from taebench.provenance.stores import connect
    from taebench.review import auditing
    from taebench.review.manuscripts import read_manuscript

    manuscript, root = read_manuscript(file), find_root()
    claims = [claim for _, claim in load_claims(root)]
    if against == Against.REPORTED:
        expected = {claim.id: auditing.reported_values(claim) for claim in claims}
    else:
        sql = "SELECT value, ci_low, ci_high FROM claim_evidence WHERE claim_id = ? AND status = 'measured'"
        with connect(root) as register:
            expected = {
                c.id: auditing.measured_values(c, register.execute(sql, [c.id]).fetchall()) for c in claims
            }
    report = _report(found := auditing.audit(manuscript, claims, expected), manuscript)
    if output_format == Plain.JSON:
        print(json.dumps(report, indent=1))
    else:
        print(*map(printable, _lines(file, report, against, everything, strict)), sep="\n")
    if not found.mentions:
        raise TaeBenchError(f"{file}: none of the registered numbers is in it, so nothing was checked.")
    if report["mismatches"] or report["unread"] or (strict and (report["not_found"] or report["unplaced"])):
        raise typer.Exit(1)
