"""Fill the tables behind the view `leaderboard`, from the contracts' grounds and the project's packs."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from taebench.base.errors import TaeBenchError
from taebench.base.yaml_files import lookup
from taebench.provenance.records.contracts import Contract, contract_file, read_contract
from taebench.provenance.records.grounds import grounds_of
from taebench.provenance.records.packs import Pack, open_pack, pack_file, packs_in
from taebench.provenance.records.published import Run
from taebench.provenance.register.inserting import insert, insert_files


def _enter(
    register: duckdb.DuckDBPyConnection,
    root: Path,
    contract: int,
    runs: Sequence[Run],
    pack: Pack | None = None,
) -> None:
    about = {"contract": contract, "is_outside": pack is not None, "rerun": pack.rerun if pack else None}
    rows = [
        about
        | run.record.model_dump(include={"stage", "substrate", "method"})
        | {
            "record_sha256": run.entry.record_sha256,
            "declared_access": json.dumps(run.record.declared_access),
            "path": (pack.path if pack else run.folder).relative_to(root).as_posix(),
        }
        for run in runs
    ]
    insert(register, "entered.runs", rows)
    for table in ("results", "method_controls"):
        insert_files(register, f"entered.{table}", runs)


def _sides(contract: Contract) -> list[dict[str, Any]]:
    """Return a row for each side of each of a contract's primary comparisons, on each of its substrates."""
    named = lookup(contract.terms, "parameters.contract.comparisons") or {}
    pairs = [(name, own, substrate) for name, own in named.items() for substrate in own["substrates"]]
    return [
        {"contract": contract.number, "comparison": name, "place": place, "question": own["question"]}
        | {"side": side, "substrate": substrate, "variant": ""}
        | own[side]
        for place, (name, own, substrate) in enumerate(pairs)
        for side in ("first", "second")
    ]


def load_entries(register: duckdb.DuckDBPyConnection, root: Path, runs: Sequence[Run]) -> None:
    """Enter each contract's ground and every pack. `runs` are the project's own published runs."""
    hashes = {}
    for number, ground in grounds_of(root, runs).items():
        # `verify` reports a contract that is missing, and the runs can still be looked at.
        if (root / contract_file(number)).exists():
            hashes[number] = (contract := read_contract(root, number)).sha256
            tasks = [
                {"contract": number, "task": name, **own} for name, own in contract.terms["tasks"].items()
            ]
            insert(register, "entered.tasks", tasks)
            insert(register, "entered.sides", _sides(contract))
            _enter(register, root, number, ground)
    for path in packs_in(root):
        with open_pack(path) as pack:
            about = pack.manifest
            if path != root / pack_file(about.method, about.contract) or (
                hashes.get(about.contract) != about.contract_sha256
            ):
                raise TaeBenchError(f"{path}: was not imported. Move it out, and run `taebench pack import`.")
            try:
                _enter(register, root, about.contract, pack.runs, pack)
            except (duckdb.Error, pa.ArrowException) as error:
                raise TaeBenchError(f"{path}: its tables are damaged. {error}") from None
