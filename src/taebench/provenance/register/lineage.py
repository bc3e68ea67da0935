"""Find runs by what they are called, and the runs that are upstream of them."""

from taebench.provenance.register.database import QUERIES, Connection, Row, fetch


def runs_called(register: Connection, identifier: str) -> list[Row]:
    """Return the current `runs` of this name, or those whose ID, record hash or run key starts so."""
    return fetch(register, QUERIES["runs_called"], identifier.strip().lower())


def with_upstream(register: Connection, records: list[str]) -> list[Row]:
    """Return the rows of `runs` with these record hashes, then every run behind them, nearest first."""
    return fetch(register, QUERIES["with_upstream"], records) if records else []
