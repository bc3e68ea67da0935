"""Versioned Parquet tables whose bytes depend only on their rows."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from taebench.errors import TaeBenchError
from taebench.files import replacing

TABLE_VERSION = 1
VERSION_KEY = b"taebench.table_version"


def write_table(path: Path, frame: pd.DataFrame) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False).combine_chunks()
    table = table.replace_schema_metadata({VERSION_KEY: str(TABLE_VERSION)})
    with replacing(path) as draft:
        # A large dictionary page stores each distinct text once, however many rows repeat it.
        pq.write_table(
            table, draft, compression="zstd", compression_level=12, dictionary_pagesize_limit=2**27
        )


def read_table(path: Path) -> pd.DataFrame:
    table = pq.read_table(path)
    version = int((table.schema.metadata or {}).get(VERSION_KEY, TABLE_VERSION))
    if version > TABLE_VERSION:
        raise TaeBenchError(
            f"{path}: table version {version} is newer than this TAE-Bench reads. Upgrade it."
        )
    return table.to_pandas()
