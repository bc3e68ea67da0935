"""A run's artifacts in MLflow: its record's own files, and versions of them that a browser can show."""

import csv
import io
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from taebench.base.spreadsheets import as_text
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import metric_name
from taebench.provenance.tracking import run_pages
from taebench.provenance.tracking.run_pages import Context

_SHOWN_AS_CSV = ("measurements", "examples", "method_controls", "calibration", "certifier_audit")


def _csv(rows: Sequence[dict[str, Any]]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows([as_text(own) if isinstance(own, str) else own for own in row.values()] for row in rows)
    return text.getvalue()


def _for_the_browser(run: Run, context: Context) -> Iterator[tuple[str, str]]:
    if figure := run_pages.figure(run):
        yield "figure.svg", figure
    tables: dict[str, list[dict[str, Any]]] = defaultdict(list, scores=list(context.scores))
    for name in _SHOWN_AS_CSV if not run.is_archive else ():
        if (path := run.folder / f"{name}.parquet").exists():
            tables[name] = pq.ParquetFile(path).read().to_pylist()
    # The UI shows only the first 500 rows of a table, so each cell gets a file.
    for row in context.items():
        cell = metric_name(row.pop("factor"), row.pop("variant")).replace("/", ".")
        tables[f"items/{cell}"].append(row)
    yield from ((f"{name}.csv", _csv(rows)) for name, rows in tables.items() if rows)


def write_artifacts(run: Run, context: Context, folder: Path) -> None:
    """Write a run's artifacts into `folder`, and leave any other file there."""
    for name, text in _for_the_browser(run, context):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    # The record's files come last, so that artifacts which were cut short are noticed.
    shutil.copytree(run.folder, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    folder.chmod(0o755)
