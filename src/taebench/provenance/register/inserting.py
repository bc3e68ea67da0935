"""Append rows to the register's tables."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import duckdb
import numpy as np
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
    name = f"{table.partition('.')[2]}.parquet"
    if not (holders := [run for run in runs if any(file.path == name for file in run.record.files)]):
        return
    # The files are small, so the threads go to different files and not to the columns of one.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        parts = list(pool.map(lambda run: pq.ParquetFile(run.folder / name).read(use_threads=False), holders))
    hashes = pa.DictionaryArray.from_arrays(
        np.repeat(np.arange(len(parts)), [len(part) for part in parts]),
        [run.entry.record_sha256 for run in holders],
    )
    rows = pa.concat_tables(parts, promote_options="permissive").combine_chunks()
    insert(register, table, rows.append_column("record_sha256", hashes))
