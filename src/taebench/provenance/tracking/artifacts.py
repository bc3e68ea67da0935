"""A run's artifacts in MLflow: its record's own files, and versions of them that a browser can show."""

import csv
import hashlib
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from taebench.base.files import digest_of_file
from taebench.base.spreadsheets import as_text
from taebench.provenance.records.published import Run
from taebench.provenance.records.record import RECORD_FILE, metric_name
from taebench.provenance.records.stamps import STAMP_FILE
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


def artifacts_of(run: Run, context: Context) -> dict[str, bytes]:
    """Return the content of each of a run's artifacts, by its path."""
    copied = (RECORD_FILE, STAMP_FILE, *(file.path for file in run.record.files))
    return {name: text.encode() for name, text in _for_the_browser(run, context)} | {
        name: (run.folder / name).read_bytes() for name in copied
    }


@cache
def _code() -> list[str]:
    names = ("artifacts.py", "contexts.py", "run_pages.py", "run_pages.j2")
    return [digest_of_file(Path(__file__).with_name(name)) for name in names]


def artifacts_key(run: Run, context: Context) -> str:
    """Return a hash of what a run's artifacts are made from, which is far quicker than making them."""
    sources = (_code(), run.entry, context.scores, context.certifications)
    return hashlib.sha256(repr(sources).encode()).hexdigest()
