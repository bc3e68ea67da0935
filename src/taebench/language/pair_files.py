"""Read a user's sentence pairs from CSV, TSV, JSONL or Parquet, as spreadsheets and people save them."""

import csv
import io
import json
import math
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.files import read_text, require_file

MAX_FILE_BYTES = 20_000_000
MAX_PAIRS = 50_000
MAX_CHARACTERS = 1000
_NEEDED = ("source", "target")
COLUMNS = (*_NEEDED, "factor", "family")
_DELIMITERS = ",;\t|"
_LINES_ABOVE_THE_HEADER = 20
# Parquet can repeat one long cell at almost no cost, so only a few rows are unpacked at a time.
_ROWS_AT_A_TIME = 8
_TYPED = str.maketrans({"’": "'", "\u200b": None, "\ufeff": None})
Rows = Iterator[tuple[str, dict[str, Any]]]


class Pair(NamedTuple):
    """One row of a user's file: a source sentence and its target. The other fields may be empty."""

    # Where the pair stands in its file, such as "line 3".
    place: str
    source: str
    target: str
    factor: str = ""
    family: str = ""
    # The value of a user's own factor in the target.
    value: str = ""


class PairFile(NamedTuple):
    """The pairs in a user's file, and the names of the columns that were not read."""

    path: Path
    pairs: list[Pair]
    unused: list[str]
    read: tuple[str, ...]

    @property
    def warning(self) -> str:
        """A line that names the unused columns, or "" if there are none."""
        unused, read = (", ".join(f"`{name}`" for name in own) for own in (self.unused, self.read))
        return unused and f"{self.path}: does not use {unused[:300]}. The columns that are read are {read}."


def tidy(text: str) -> str:
    """Return `text` in Unicode NFC, with straight apostrophes, single spaces and no zero-width spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPED).split())


def _column(name: Any) -> str:
    return tidy(str(name)).lower().replace(" ", "_").removesuffix("_text")


def _no_header(path: Path, names: Iterable[str]) -> TaeBenchError:
    found = [repr(name[:40]) for name in names if name.strip()]
    has = f"It has {first_few(found, 8)}" if found else "It has none"
    return TaeBenchError(f"{path}: needs the columns `source` and `target`, named in a header. {has}.")


def _first_cells(lines: list[str]) -> list[str]:
    line = next((line for line in lines if line.strip()), "").strip()[:MAX_CHARACTERS]
    return max((next(csv.reader([line], delimiter=own)) for own in _DELIMITERS), key=len)


def _swallows_rows(cells: list[str], delimiter: str, columns: int) -> bool:
    """Return whether a quoted cell goes on over a line that looks like a row of its own."""
    needed = 1 if delimiter == "\t" else columns - 1
    return any(line.count(delimiter) >= needed for cell in cells for line in cell.split("\n")[1:])


def _delimited(path: Path, columns: tuple[str, ...]) -> Rows:
    lines = io.StringIO(read_text(path)).readlines()
    headers = (
        (above, delimiter, names)
        for above, line in enumerate(lines[:_LINES_ABOVE_THE_HEADER])
        for delimiter in _DELIMITERS
        for cells in csv.reader([line[:MAX_CHARACTERS]], delimiter=delimiter, skipinitialspace=True)
        if set(_NEEDED) <= set(names := list(map(_column, cells)))
    )
    if (header := next(headers, None)) is None:
        raise _no_header(path, _first_cells(lines))
    above, delimiter, names = header
    if twice := [name for name in columns if names.count(name) > 1]:
        raise TaeBenchError(f"{path}, line {above + 1}: two columns are named `{twice[0]}`.")
    reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    last = above + 1
    try:
        for cells in reader:
            first, last = last + 1, above + 1 + reader.line_num
            place = f"line {last}"
            if _swallows_rows(cells, delimiter, len(names)):
                raise TaeBenchError(
                    f"{path}, line {first}: a quotation mark opens a cell that takes in the rows down to "
                    f"line {last}. Close it on its own line, or remove it."
                )
            if any(map(str.strip, cells[len(names) :])):
                raise TaeBenchError(
                    f"{path}, {place}: more cells than the header has. Quote a sentence with {delimiter!r}."
                )
            if list(map(_column, cells)) != names:
                yield place, dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise TaeBenchError(f"{path}, line {last + 1}: {error}. Check its quotation marks.") from None


def _json_lines(path: Path, columns: tuple[str, ...]) -> Rows:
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
            found = first_few([repr(key[:40]) for key in row], 8)
            raise TaeBenchError(
                f"{path}, line {number}: needs the keys `source` and `target`. It has {found}."
            )
        yield f"line {number}", named


def _require_small(path: Path, file: pq.ParquetFile, used: list[str]) -> None:
    """Refuse a Parquet file that would unpack to too much, before any of it is unpacked."""
    if nested := [name for name in used if pa.types.is_nested(file.schema_arrow.field(name).type)]:
        raise TaeBenchError(f"{path}, row 1: `{_column(nested[0])}` is not text.")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = (group.column(number) for group in groups for number in range(group.num_columns))
    size = sum(chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema in used)
    if size > MAX_FILE_BYTES:
        raise TaeBenchError(
            f"{path}: unpacks to {size / 1e6:.0f} MB, and the limit is {MAX_FILE_BYTES / 1e6:g} MB."
        )
    if file.metadata.num_rows > MAX_PAIRS:
        raise TaeBenchError(f"{path}: over the limit of {MAX_PAIRS:,} pairs.")


def _parquet(path: Path, columns: tuple[str, ...]) -> Rows:
    try:
        with pq.ParquetFile(path) as file:
            names = file.schema_arrow.names
            if not set(_NEEDED) <= set(map(_column, names)):
                raise _no_header(path, names)
            used = [name for name in names if _column(name) in columns]
            if len(set(map(_column, used))) < len(used):
                raise TaeBenchError(f"{path}: two of the columns {', '.join(used)} have one name.")
            _require_small(path, file, used)
            blank = dict.fromkeys(_column(name) for name in names if not name.startswith("__index_level"))
            batches = file.iter_batches(_ROWS_AT_A_TIME, columns=used)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                yield f"row {number}", blank | {_column(key): value for key, value in row.items()}
    except (OSError, pa.ArrowException) as error:
        raise TaeBenchError(f"{path}: not a readable Parquet file ({error})") from None


_READERS = dict.fromkeys((".csv", ".tsv", ".txt"), _delimited) | {".jsonl": _json_lines, ".parquet": _parquet}


def checked_text(value: Any, place: str) -> str:
    """Return a cell's value as tidy text, or raise an error that names `place` if it is unusable."""
    # Beside a blank, pandas writes whole numbers as 1.0, and the blank as NaN.
    if isinstance(value, float) and (value.is_integer() or math.isnan(value)):
        value = int(value) if value.is_integer() else None
    if not isinstance(value, str | int | None):
        raise TaeBenchError(f"{place} is not text.")
    if len(text := "" if value is None else str(value)) > MAX_CHARACTERS:
        raise TaeBenchError(f"{place} has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    if any(unicodedata.category(character) == "Cs" or character == "\0" for character in text):
        raise TaeBenchError(f"{place} holds something that is no character.")
    return tidy(text)


def _pairs(path: Path, rows: Rows, columns: tuple[str, ...], seen: dict[str, None]) -> Iterator[Pair]:
    for place, row in rows:
        seen |= dict.fromkeys(row)
        cells = {name: checked_text(row.get(name), f"{path}, {place}: `{name}`") for name in columns}
        if all(cells[name] for name in _NEEDED):
            yield Pair(
                place, **{name: own if name in _NEEDED else own.lower() for name, own in cells.items()}
            )
        elif any(cells.values()):
            raise TaeBenchError(f"{path}, {place}: `{'target' if cells['source'] else 'source'}` is empty.")


def read_pair_file(path: Path, columns: tuple[str, ...] = COLUMNS) -> PairFile:
    """Read `columns` of the pairs in a file, whose suffix gives its format. Blank rows are skipped."""
    require_file(path, MAX_FILE_BYTES)
    if (reader := _READERS.get(path.suffix.lower())) is None:
        raise TaeBenchError(f"{path}: sentence pairs are read from {', '.join(_READERS)} files.")
    seen: dict[str, None] = {}
    pairs = list(islice(_pairs(path, reader(path, columns), columns, seen), MAX_PAIRS + 1))
    if len(pairs) > MAX_PAIRS:
        raise TaeBenchError(f"{path}: over the limit of {MAX_PAIRS:,} pairs.")
    if not pairs:
        raise TaeBenchError(f"{path}: has no pairs.")
    return PairFile(path, pairs, [name for name in seen if name and name not in columns], columns)


def read_pairs(path: Path) -> list[Pair]:
    """Return the sentence pairs in a file, as `read_pair_file` reads them."""
    return read_pair_file(path).pairs
