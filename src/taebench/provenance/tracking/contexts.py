"""What the register knows about each run, for its page in MLflow."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from taebench.provenance.claims.claim import load_studies
from taebench.provenance.records.published import Run
from taebench.provenance.register.database import fetch
from taebench.provenance.tracking.run_pages import Context

_DECODES = """
    FROM sample_decodes
    QUALIFY row_number() OVER (PARTITION BY record_sha256, success ORDER BY place, variant, condition) <= 3
    ORDER BY success DESC, place, variant, condition"""


def contexts(register: DuckDBPyConnection, root: Path, runs: Sequence[Run]) -> dict[str, Context]:
    """Return each run's experiment, claims, changes and sample decodes, by record hash."""
    studies = {study.study: study for study in load_studies(root).values()}
    of_rung = {study.rung: study for study in studies.values() if study.rung}
    resting, decodes = defaultdict(list), defaultdict(list)
    sql = "SELECT DISTINCT record_sha256, study_id, claim_id, verdict FROM claim_evidence"
    for sha256, *claim in register.execute(f"{sql} ORDER BY claim_id").fetchall():
        resting[sha256].append(tuple(claim))
    for row in fetch(register, _DECODES):
        decodes[row["record_sha256"]].append(row)
    changes = dict(register.execute("SELECT record_sha256, changed FROM stored.runs").fetchall())
    found = {}
    for run in runs:
        record, sha256 = run.record, run.entry.record_sha256
        own = studies.get(record.details.get("study", ""))
        study = own or (of_rung.get(record.rung or "") if record.method else None)
        group = f"{study.study} {study.title}"[:200] if study else "data and substrates"
        found[sha256] = Context(
            group, resting[sha256], changes[sha256], decodes[sha256], own.definition if own else ""
        )
    return found
