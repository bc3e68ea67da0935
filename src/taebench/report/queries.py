"""Run the reports' queries. They are in queries.sql, each under a line `-- name: NAME`."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from duckdb import DuckDBPyConnection

from taebench.provenance.register.database import fetch

Row = dict[str, Any]
_SQL = Path(__file__).with_suffix(".sql").read_text("utf-8")
_QUERIES = dict(re.findall(r"^-- name: (\w+)\n(.*?);$", _SQL, re.MULTILINE | re.DOTALL))


def rows_of(register: DuckDBPyConnection, name: str, *parameters: Any) -> list[Row]:
    """Return the rows of the query `name`, each as a dict by column."""
    return fetch(register, _QUERIES[name], *parameters)


def frame_of(register: DuckDBPyConnection, name: str, *parameters: Any) -> pd.DataFrame:
    """Return the rows of the query `name` as a data frame."""
    return register.execute(_QUERIES[name], parameters).df()
