"""Find the runs that are upstream of given runs."""

from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.provenance.register.database import fetch


def with_upstream(register: DuckDBPyConnection, records: list[str]) -> list[dict[str, Any]]:
    """Return the rows of `runs` with these record hashes, then every run behind them, nearest first."""
    return fetch(register, Path(__file__).with_suffix(".sql").read_text(), records) if records else []
