"""Read a user's sentence pairs from CSV, TSV, JSONL or Parquet, as spreadsheets and people save them."""

import csv
import io
import json
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from taebench.base.errors import TaeBenchError
from taebench.base.files import read_text, require_file

MAX_FILE_BYTES = 20_000_000
MAX_PAIRS = 50_000
MAX_CHARACTERS = 1000
_NEEDED = ("source", "target")
_COLUMNS = (*_NEEDED, "factor", "family")
_LINES_ABOVE_THE_HEADER = 20
_TYPED = str.maketrans({"’": "'", "\u200b": None, "\ufeff": None})
Rows = Iterator[tuple[str, dict[str, Any]]]


class Pair(NamedTuple):
    """One row of a user's file: a source sentence and its target. `factor` and `family` may be empty."""

    # Where the pair stands in its file, such as "line 3".
    place: str
    source: str
    target: str
    factor: str = ""
    family: str = ""


def tidy(text: str) -> str:
    """Return `text` in Unicode NFC, with straight apostrophes, single spaces and no zero-width spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPED).split())


def _column(name: Any) -> str:
    return tidy(str(name)).lower().replace(" ", "_").removesuffix("_text")


def _no_header(path: Path) -> TaeBenchError:
    return TaeBenchError(f"{path}: needs the columns `source` and `target`, named in a header, in UTF-8.")


def _delimited(path: Path) -> Rows:
    lines = io.StringIO(read_text(path)).readlines()
    headers = (
        (above, delimiter, names)
        for above, line in enumerate(lines[:_LINES_ABOVE_THE_HEADER])
        for delimiter in ",;\t|"
        for cells in csv.reader([line[:MAX_CHARACTERS]], delimiter=delimiter, skipinitialspace=True)
        if set(_NEEDED) <= set(names := list(map(_column, cells)))
    )
    if (header := next(headers, None)) is None:
        raise _no_header(path)
    above, delimiter, names = header
    if twice := [name for name in _COLUMNS if names.count(name) > 1]:
        raise TaeBenchError(f"{path}, line {above + 1}: two columns are named `{twice[0]}`.")
    reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            place = f"line {above + 1 + reader.line_num}"
            if any(map(str.strip, cells[len(names) :])):
                raise TaeBenchError(
                    f"{path}, {place}: more cells than the header has. Quote a sentence with {delimiter!r}."
                )
            if list(map(_column, cells)) != names:
                yield place, dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise TaeBenchError(f"{path}, line {above + 1 + reader.line_num}: {error}.") from None


def _json_lines(path: Path) -> Rows:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            row = json.loads(line.strip() or "{}")
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise TaeBenchError(f"{path}, line {number}: not one JSON object ({cause}).") from None
        if not isinstance(row, dict):
            raise TaeBenchError(f"{path}, line {number}: not one JSON object.")
        named = {_column(key): value for key, value in row.items()}
        if row and not named.keys() & set(_NEEDED):
            raise TaeBenchError(f"{path}, line {number}: needs the keys `source` and `target`.")
        yield f"line {number}", named


def _parquet(path: Path) -> Rows:
    try:
        with pq.ParquetFile(path) as file:
            columns = [name for name in file.schema_arrow.names if _column(name) in _COLUMNS]
            if not set(_NEEDED) <= set(map(_column, columns)):
                raise _no_header(path)
            rows = (row for batch in file.iter_batches(1000, columns=columns) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"row {number}", {_column(key): value for key, value in row.items()}
    except (OSError, pa.ArrowException) as error:
        raise TaeBenchError(f"{path}: not a readable Parquet file ({error})") from None


_READERS = {".csv": _delimited, ".tsv": _delimited, ".jsonl": _json_lines, ".parquet": _parquet}


def checked_text(value: Any, place: str) -> str:
    """Return a cell's value as tidy text, or raise an error that names `place` if it is unusable."""
    if not isinstance(value, str | int | None):
        raise TaeBenchError(f"{place} is not text.")
    if len(text := "" if value is None else str(value)) > MAX_CHARACTERS:
        raise TaeBenchError(f"{place} has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    if any(unicodedata.category(character) == "Cs" or character == "\0" for character in text):
        raise TaeBenchError(f"{place} holds something that is no character.")
    return tidy(text)


def _pairs(path: Path, rows: Rows) -> Iterator[Pair]:
    for place, row in rows:
        cells = [checked_text(row.get(name), f"{path}, {place}: `{name}`") for name in _COLUMNS]
        if all(cells[:2]):
            yield Pair(place, *cells[:2], *(cell.lower() for cell in cells[2:]))
        elif any(cells):
            raise TaeBenchError(f"{path}, {place}: `{_NEEDED[cells.index('')]}` is empty.")


def read_pairs(path: Path) -> list[Pair]:
    """Read the sentence pairs in a file, whose suffix gives its format. Blank rows are skipped."""
    require_file(path, MAX_FILE_BYTES)
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise TaeBenchError(f"{path}: sentence pairs are read from {', '.join(_READERS)} files.")
    if len(pairs := list(islice(_pairs(path, reader(path)), MAX_PAIRS + 1))) > MAX_PAIRS:
        raise TaeBenchError(f"{path}: over the limit of {MAX_PAIRS:,} pairs.")
    if not pairs:
        raise TaeBenchError(f"{path}: has no pairs.")
    return pairs
