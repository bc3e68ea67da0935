"""Check a reported value against the author's imported files, through the claim's selector."""

import math
from contextlib import suppress
from decimal import Decimal
from pathlib import Path, PurePosixPath

import duckdb
import pyarrow as pa
from jsonpointer import JsonPointerException, resolve_pointer

from taebench.base.errors import TaeBenchError
from taebench.base.typed_values import number
from taebench.base.user_tables import json_values
from taebench.provenance.claims.claim import Claim, Selector
from taebench.provenance.records.published import Run
from taebench.provenance.register.archived_rows import query_file
from taebench.provenance.register.verdicts import Verdict

SELECTOR_FAILED = "selector_failed"
# The rule's verdicts that each result of an archive takes the place of. A match shows only that the number
# was copied rightly, so it covers neither a rule that failed nor one that could not be decided.
_REPLACES = {
    "archive_matches": ("agrees", "not_run"),
    "archive_differs": ("agrees", "not_run", "inconclusive", "uninformative"),
}


def selected_value(path: Path, selector: Selector) -> float:
    """Return the number that a selector picks from a file, or raise an error if it picks anything else."""
    if selector.sql:
        found = query_file(path, selector.sql)
    else:
        documents = [value for _, value in json_values(path)]
        found = resolve_pointer(documents[0] if len(documents) == 1 else documents, selector.pointer or "")
    if isinstance(found, str) and "," not in found:
        with suppress(ValueError):
            found = number(found)
    if isinstance(found, bool) or not isinstance(found, int | float | Decimal) or not math.isfinite(found):
        raise ValueError(f"{str(found)[:60]!r} is not a number")
    return float(found)


def with_archive(verdict: Verdict, claim: Claim, archive: Run | None) -> Verdict:
    """Return `verdict` with the evidence of the study's archive added, if the claim has a selector."""
    if (selector := claim.archive) is None or archive is None:
        return verdict
    wanted = PurePosixPath(selector.file).parts
    entries = [
        e
        for e in archive.record.details["archive"]
        if PurePosixPath(e["path"]).parts[-len(wanted) :] == wanted
    ]
    row = {
        "record_sha256": archive.entry.record_sha256,
        "relation": "archived",
        "substrate": claim.reported.substrate,
    }
    row |= {
        "metric": selector.pointer or selector.sql or "",
        "file": entries[0]["copy"] if entries else "record.json",
    }
    try:
        if len(entries) != 1:
            raise ValueError(f"{len(entries)} imported files end in that path, and one must")
        value = selected_value(archive.folder / entries[0]["copy"], selector)
    except (
        ValueError,
        TaeBenchError,
        JsonPointerException,
        duckdb.Error,
        pa.ArrowException,
        OSError,
    ) as error:
        # The copy's path says nothing to the author, and differs between clones.
        cause = str(error).removeprefix(str(archive.folder / row["file"])).lstrip(",: ")
        failure = {
            "status": SELECTOR_FAILED,
            "reason": f"its selector fails on {selector.file}: {cause[:300]}",
        }
        return verdict._replace(evidence=[*verdict.evidence, row | failure])
    outcome = "archive_matches" if claim.reported.matches(value) else "archive_differs"
    evidence = [*verdict.evidence, row | {"value": value, "status": "archived", "cell_verdict": outcome}]
    if verdict.verdict not in _REPLACES[outcome]:
        return verdict._replace(evidence=evidence)
    reason = f"{entries[0]['path']} gives {value:.6g}; the manuscript reports {claim.reported.value:g}"
    return Verdict(outcome, reason, evidence, verdict.missing)
