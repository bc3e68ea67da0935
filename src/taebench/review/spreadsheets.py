"""Export the register's views as CSV or Parquet."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from taebench.base.files import write_text
from taebench.base.spreadsheets import as_text
from taebench.base.tables import write_table

_OF_CLAIMS = ("claims", "claim_evidence")
_OF_RUNS = ("runs", "artifacts", "results", "measurements", "edit_items")
_WITH_PHASE = "measurements LEFT JOIN (SELECT record_sha256, phase FROM runs) USING (record_sha256)"


def export_tables(register: DuckDBPyConnection, claim: str | None, folder: Path, suffix: str) -> list[Path]:
    """Write the views of claims and runs as "csv" or "parquet", whole or for one claim. Return the paths."""
    own_runs = "record_sha256 IN (SELECT record_sha256 FROM claim_evidence WHERE claim_id = $1)"
    paths = []
    for view in (*_OF_CLAIMS, *_OF_RUNS):
        wanted = "claim_id = $1" if view in _OF_CLAIMS else own_runs
        rows = _WITH_PHASE if view == "measurements" else view
        table = register.execute(f"FROM {rows} WHERE $1 IS NULL OR {wanted} ORDER BY ALL", [claim]).df()
        paths.append(path := folder / f"{view}.{suffix}")
        if suffix == "parquet":
            write_table(path, table)
        else:
            texts = table.select_dtypes(exclude=["number", "bool"])
            table[texts.columns] = texts.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
            write_text(path, table.to_csv(index=False, lineterminator="\n"))
    return paths
