"""Query the contracts' results and ranks. This is quick, since it needs no MLflow store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from taebench.provenance.records.published import RUNS, whole_runs
from taebench.provenance.register.database import NO_DOWNLOADS
from taebench.provenance.register.entries import load_entries
from taebench.provenance.register.register import create_schema


@contextmanager
def contracts_only(root: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Yield a register in memory, in which only `leaderboard` and `contract_results` have rows."""
    with duckdb.connect(config=NO_DOWNLOADS) as register:
        create_schema(register)
        load_entries(
            register, root, whole_runs([root / RUNS / "final"] if (root / RUNS / "final").is_dir() else [])
        )
        yield register
