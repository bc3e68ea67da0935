"""Append rows to the register's tables."""

from collections.abc import Iterable
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from taebench.provenance.records.published import Run


def insert(register: duckdb.DuckDBPyConnection, table: str, rows: pa.Table | list[dict[str, Any]]) -> None:
    """Append rows to a table of the register, matching the columns by name."""
    if len(rows):
        register.register("incoming", pa.Table.from_pylist(rows) if isinstance(rows, list) else rows)
        register.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")
        register.unregister("incoming")


def insert_files(register: duckdb.DuckDBPyConnection, table: str, runs: Iterable[Run]) -> None:
    """Append to a table, such as `files.results`, each run's Parquet file of that name, if it has one."""
    name, parts = f"{table.partition('.')[2]}.parquet", []
    for run in runs:
        if any(file.path == name for file in run.record.files):
            part = pq.ParquetFile(run.folder / name).read()
            parts.append(part.append_column("record_sha256", pa.repeat(run.entry.record_sha256, len(part))))
    insert(register, table, pa.concat_tables(parts, promote_options="permissive") if parts else [])
