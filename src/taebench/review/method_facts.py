"""Gather what a method's report shows, from a profile's runs or from a contract's."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.tables import read_table
from taebench.provenance.records.packs import open_pack
from taebench.provenance.register.database import fetch
from taebench.provenance.stores import connect
from taebench.report.method_page import MethodFacts
from taebench.review.leaderboard import contracts_only

_DECODE_COLUMNS = [
    *("substrate", "item_id", "factor", "variant", "success", "source_text", "target_text", "decoded_text")
]


def _runs(
    found: list[dict[str, Any]], method: str, ground: str, known: Iterable[str]
) -> list[dict[str, Any]]:
    if not found:
        names = ", ".join(sorted(set(known))) or "none"
        raise TaeBenchError(f"There are no scores of {method!r} in {ground}. There are {names}.")
    return [run | {"declared_access": json.loads(run["declared_access"])} for run in found]


def staleness_of(root: Path, method: str, profile: str) -> str:
    """Return a sentence on what has changed since a method's current runs were made, or "" if nothing has."""
    sql = """SELECT DISTINCT unnest(changed) AS name FROM runs WHERE is_current AND (profile, method) = (?, ?)
        ORDER BY starts_with(name, 'src/'), name"""
    with connect(root) as register:
        changed = [row["name"] for row in fetch(register, sql, profile, method)]
    return f"These scores are stale: {first_few(changed)} changed since they were made." if changed else ""


def in_profile(root: Path, method: str, profile: str) -> MethodFacts:
    """Return the facts about a built-in or submitted method, from a profile's current runs."""
    keys, own = {"profile": profile, "method": method}, "WHERE profile = $profile AND method = $method"
    with connect(root) as register:
        results = register.execute(
            """SELECT x.*, method IN (
                SELECT method FROM runs WHERE json_exists(parameters, '/submissions.' || method)
            ) AS is_outside
            FROM results x WHERE profile = ? AND rung <> 'L1' AND record_sha256 NOT IN (
                SELECT record_sha256 FROM results WHERE split = 'natural' OR split LIKE 'own-%')""",
            [profile],
        ).df()
        found = fetch(
            register,
            "SELECT substrate, record_sha256, declared_access FROM runs WHERE record_sha256 IN ? ORDER BY 1",
            sorted({"", *results.record_sha256[results.method == method]}),
        )
        ranks, controls, decodes = (
            register.execute(query, keys).df()
            for query in (
                f"FROM rankings {own} AND coalesce(dose, 1) = 1",
                f"""FROM method_controls WHERE method = $method AND record_sha256 IN (
                    SELECT control_sha256 FROM stored.controlled JOIN stored.runs USING (record_sha256)
                    {own})""",
                f"SELECT {', '.join(_DECODE_COLUMNS)} FROM edit_items {own} AND certified AND kind <> 'null'",
            )
        )
    ground = f"the profile {profile}"
    runs, stale = _runs(found, method, ground, results.method), staleness_of(root, method, profile)
    return MethodFacts(method, ground, results, ranks, controls, decodes, runs, staleness=stale)


def _decodes(run: Path, certification: Path, substrate: str) -> pd.DataFrame:
    if not (run / "edits.parquet").exists():
        return pd.DataFrame(columns=_DECODE_COLUMNS)
    rows = read_table(run / "edits.parquet").merge(read_table(certification / "items.parquet"), on="item_id")
    for name in ("native", "oracle"):
        rows["decoded_text"] = rows.decoded_text.mask(rows.same_as == name, rows[f"{name}_decode"])
    return rows[rows.certified & (rows.kind != "null")].assign(substrate=substrate)[_DECODE_COLUMNS]


def under_contract(root: Path, method: str, contract: int) -> MethodFacts:
    """Return the facts about a built-in method or a pack, from the runs under a contract."""
    with contracts_only(root) as register:
        results = register.execute("FROM contract_results WHERE contract = ?", [contract]).df()
        ranks, controls = (
            register.execute(f"{query} contract = ? AND x.method = ?", [contract, method]).df()
            for query in (
                "FROM leaderboard x WHERE",
                "SELECT x.* FROM entered.method_controls x JOIN entered.runs USING (record_sha256) WHERE",
            )
        )
        entered = fetch(register, "FROM entered.runs WHERE contract = ? ORDER BY substrate", contract)
    ground, scored = f"contract {contract}", set(results.record_sha256[results.method == method])
    runs = _runs([run for run in entered if run["record_sha256"] in scored], method, ground, results.method)
    certifications = {run["substrate"]: root / run["path"] for run in entered if run["stage"] == "certify"}

    def decodes(folders: dict[str, Path]) -> pd.DataFrame:
        return pd.concat(_decodes(folder, certifications[name], name) for name, folder in folders.items())

    if runs[0]["is_outside"]:
        with open_pack(root / runs[0]["path"]) as pack:
            shown = decodes({name: run.folder for name, run in pack.scored.items()})
    else:
        shown = decodes({run["substrate"]: root / run["path"] for run in runs})
    return MethodFacts(method, ground, results, ranks, controls, shown, runs, runs[0]["rerun"])
