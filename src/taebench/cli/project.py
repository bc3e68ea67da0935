"""Helpers that several commands share, to query the register of the project that they are run in."""

from difflib import get_close_matches
from enum import StrEnum
from typing import Any, NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.base.roots import find_root


class Plain(StrEnum):
    """The output formats of a command that prints a report."""

    TEXT = "text"
    JSON = "json"


class Result(NamedTuple):
    """The column names and rows that a query returned."""

    columns: list[str]
    rows: list[tuple[Any, ...]]


def find_claim(register: Any, identifier: str) -> dict[str, Any]:
    """Return a claim's row by its ID in any letter case, or raise an error that suggests similar IDs."""
    from taebench.provenance.register.database import fetch

    claims = {claim["claim_id"].lower(): claim for claim in fetch(register, "FROM claims")}
    if (wanted := identifier.strip().lower()) in claims:
        return claims[wanted]
    close = ", ".join(claims[other]["claim_id"] for other in get_close_matches(wanted, claims))
    raise TaeBenchError(f"There is no claim {identifier!r}." + (f" Close: {close}." if close else ""))


def query(sql: str) -> Result:
    """Run read-only SQL on the register of the project around the working folder."""
    import duckdb

    from taebench.provenance.stores import connect

    with connect(find_root()) as register:
        try:
            if (cursor := register.execute(sql)) is None:
                raise TaeBenchError("The query is empty.")
            return Result([column[0] for column in cursor.description], cursor.fetchall())
        except duckdb.Error as error:
            raise TaeBenchError(str(error)) from None
