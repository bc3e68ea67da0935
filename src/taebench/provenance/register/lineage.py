"""Find runs by what they are called, and the runs that are upstream of them."""

from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from taebench.provenance.register.database import fetch

SHORTEST_PREFIX = 6


def runs_called(register: DuckDBPyConnection, identifier: str) -> list[dict[str, Any]]:
    """Return the current `runs` of this name, or those whose ID, record hash or run key starts so."""
    return fetch(
        register,
        """FROM runs WHERE (is_current AND lower(name) = $1)
            OR (length($1) >= $2 AND (starts_with(record_sha256, $1) OR starts_with(run_key, $1)))
        ORDER BY phase, profile, name""",
        identifier.strip().lower(),
        SHORTEST_PREFIX,
    )


def with_upstream(register: DuckDBPyConnection, records: list[str]) -> list[dict[str, Any]]:
    """Return the rows of `runs` with these record hashes, then every run behind them, nearest first."""
    return fetch(register, Path(__file__).with_suffix(".sql").read_text(), records) if records else []
