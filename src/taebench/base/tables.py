"""Versioned Parquet tables whose bytes depend only on their rows."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from taebench.base.files import replacing, require_version

TABLE_VERSION = 1
VERSION_KEY = b"taebench.table_version"


def write_table(path: Path, frame: pd.DataFrame) -> None:
    """Write a data frame atomically as Parquet, with the format version and without its index."""
    table = pa.Table.from_pandas(frame, preserve_index=False).combine_chunks().replace_schema_metadata()
    # Most tables are small and sorted. There, dictionaries and statistics take more room than they save.
    plain = {"use_dictionary": False, "write_statistics": False, "store_schema": False}
    with (
        replacing(path) as draft,
        pq.ParquetWriter(draft, table.schema, compression="zstd", compression_level=9, **plain) as writer,
    ):
        writer.write_table(table)
        writer.add_key_value_metadata({VERSION_KEY: str(TABLE_VERSION)})


def read_table(path: Path) -> pd.DataFrame:
    """Read a Parquet table, and refuse one whose format version is newer than ours."""
    with pq.ParquetFile(path) as file:
        version = (file.metadata.metadata or {}).get(VERSION_KEY, TABLE_VERSION)
        require_version(path, int(version), TABLE_VERSION)
        return file.read(use_threads=False).to_pandas()
