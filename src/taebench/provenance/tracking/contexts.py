"""What the register knows about each run, for its page in MLflow."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.provenance.claims.claim import load_studies
from taebench.provenance.records.published import Run
from taebench.provenance.register.database import fetch
from taebench.provenance.register.mlflow_ids import groups_of
from taebench.provenance.tracking.run_pages import Context

_DECODES = """
    FROM sample_decodes
    QUALIFY row_number() OVER (PARTITION BY record_sha256, success ORDER BY place, variant, condition) <= 3
    ORDER BY success DESC, place, variant, condition"""
_SCORES = """
    SELECT record_sha256, task, split, factor, variant, dose, metric, value, ci_low, ci_high, n_certified,
        n_items, status, reason
    FROM files.results
    WHERE metric IN ('fraction_of_ceiling', 'brier_skill', 'absence_penalty') AND status <> 'not_applicable'
        AND variant NOT LIKE '%shuffled%'
    ORDER BY ALL"""
_ITEMS = """
    SELECT e.variant, i.factor, i.source_text, i.target_text,
        CASE same_as WHEN 'native' THEN native_decode WHEN 'oracle' THEN oracle_decode ELSE decoded_text END
            AS decoded_text,
        success, target_success, preserved, oracle_success, certified, item_id
    FROM files.edits e JOIN files.items i USING (item_id)
    WHERE e.record_sha256 = $1 AND list_contains($2, i.record_sha256) AND variant NOT LIKE '%shuffled%'
    ORDER BY e.variant, item_id"""


def _by_record(register: DuckDBPyConnection, sql: str) -> dict[str, list[dict[str, Any]]]:
    rows = defaultdict(list)
    for row in fetch(register, sql):
        rows[row.pop("record_sha256")].append(row)
    return rows


def contexts(register: DuckDBPyConnection, root: Path, runs: Sequence[Run]) -> dict[str, Context]:
    """Return each run's experiment, claims, scores, changes and decodes, by record hash.

    Item rows are read when they are asked for, so `register` must stay open for as long as they may be.
    """
    studies = load_studies(root).values()
    definitions = {study.study: study.definition for study in studies}
    claim_ids = {claim.id for study in studies for claim in study.claims}
    current = {run.entry.record_sha256 for run in runs if run.entry.current}
    groups, changes = (
        groups_of(root, runs),
        dict(register.execute("SELECT record_sha256, changed FROM stored.runs").fetchall()),
    )
    cells, decodes, scores, parents = (
        _by_record(register, sql)
        for sql in ("FROM claim_evidence ORDER BY ALL", _DECODES, _SCORES, "FROM lineage")
    )

    def context(run: Run, sha256: str) -> Context:
        resting = dict.fromkeys((row["study_id"], row["claim_id"], row["verdict"]) for row in cells[sha256])
        certifications = sorted({row["parent_sha256"] for row in parents[sha256]} & current)
        has_items = certifications and any(file.path == "edits.parquet" for file in run.record.files)
        return Context(
            groups[sha256].name,
            list(resting),
            changes[sha256],
            decodes[sha256],
            definitions.get(run.record.details.get("study", ""), ""),
            groups[sha256].description,
            cells[sha256],
            scores[sha256],
            partial(fetch, register, _ITEMS, sha256, certifications) if has_items else list,
            certifications,
            claim_ids,
        )

    return {run.entry.record_sha256: context(run, run.entry.record_sha256) for run in runs}
