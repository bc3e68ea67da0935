"""Export the register's views as CSV or Parquet."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from taebench.base.files import replacing
from taebench.base.spreadsheets import as_text
from taebench.base.tables import write_table

_OF_CLAIMS = ("claims", "claim_evidence")
_OF_RUNS = ("runs", "artifacts", "results", "measurements", "edit_items")
_PHASES = "SELECT record_sha256, phase FROM runs"


def export_tables(
    register: DuckDBPyConnection, claim_id: str | None, folder: Path, suffix: str
) -> list[Path]:
    """Write the views of claims and runs into `folder`, and return the paths.

    `suffix` is "csv" or "parquet". With `claim_id`, write only that claim's rows and those of the runs that
    it rests on.
    """
    own_runs = "record_sha256 IN (SELECT record_sha256 FROM claim_evidence WHERE claim_id = $1)"
    paths = []
    for view in (*_OF_CLAIMS, *_OF_RUNS):
        wanted = "claim_id = $1" if view in _OF_CLAIMS else own_runs
        table = register.execute(f"FROM {view} WHERE $1 IS NULL OR {wanted} ORDER BY ALL", [claim_id]).df()
        if view == "measurements":
            table["phase"] = table.record_sha256.map(dict(register.execute(_PHASES).fetchall()))
        paths.append(path := folder / f"{view}.{suffix}")
        if suffix == "parquet":
            write_table(path, table)
            continue
        for column in table.select_dtypes(exclude=["number", "bool"]):
            table[column] = table[column].map(
                lambda value: as_text(value) if isinstance(value, str) else value
            )
        with replacing(path) as draft:
            table.to_csv(draft, index=False, lineterminator="\n")
    return paths
