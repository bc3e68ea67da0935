"""Read a user's sentence pairs from a table, as spreadsheets and people save it."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.files import require_file
from taebench.base.user_tables import READERS, Row, column_key, read_user_table, tidy

MAX_FILE_BYTES = 20_000_000
MAX_PAIRS = 50_000
MAX_CHARACTERS = 1000
_NEEDED = ("source", "target")
COLUMNS = (*_NEEDED, "factor", "family")
# Parquet can repeat one long cell at almost no cost, so only a few rows are unpacked at a time.
_ROWS_AT_A_TIME = 8
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|\0+$")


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
    """The pairs in a user's file, the names of the columns that were not read, and a line that says so."""

    path: Path
    pairs: list[Pair]
    unused: Sequence[str] = ()
    warning: str = ""


def _parquet_rows(path: Path, file: pq.ParquetFile, used: list[str]) -> Iterator[Row]:
    """Yield the rows, after refusing a file that would unpack to too much. Only `used` cells are read."""
    if nested := [name for name in used if pa.types.is_nested(file.schema_arrow.field(name).type)]:
        raise TaeBenchError(f"{path}, row 1: `{nested[0]}` is not text.")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = (group.column(number) for group in groups for number in range(group.num_columns))
    size = sum(chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema in used)
    if size > MAX_FILE_BYTES:
        raise TaeBenchError(f"{path}: unpacks to {size / 1e6:.0f} MB, over {MAX_FILE_BYTES / 1e6:g} MB.")
    if file.metadata.num_rows > MAX_PAIRS:
        raise TaeBenchError(f"{path}: over the limit of {MAX_PAIRS:,} pairs.")
    batches, names = file.iter_batches(_ROWS_AT_A_TIME, columns=used), file.schema_arrow.names
    for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
        yield Row(f"row {number}", list(map(row.get, names)))


def _cell_text(value: Any, place: str) -> str:
    """Return a cell's value as tidy text, or raise an error that names `place` if it is no text.

    A text over the limit is cut just above it, which is enough for its pair to be left out.
    """
    # Beside a blank, pandas writes whole numbers as 1.0, and the blank as NaN.
    if isinstance(value, float) and (value.is_integer() or math.isnan(value)):
        value = int(value) if value.is_integer() else None
    if not isinstance(value, str | int | None):
        raise TaeBenchError(f"{place} is not text.")
    if len(text := "" if value is None else str(value).strip()) > MAX_CHARACTERS:
        return text[: MAX_CHARACTERS + 1]
    text = _CONTROLS.sub("", text)
    if re.search(r"[\0\ud800-\udfff]", text):
        raise TaeBenchError(f"{place} holds something that is no character.")
    return tidy(text)


def checked_text(value: Any, place: str) -> str:
    """Return a single sentence tidied like a cell, but refuse one that is too long."""
    if len(text := _cell_text(value, place)) > MAX_CHARACTERS:
        raise TaeBenchError(f"{place} has {len(value):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    return text


def _places(path: Path, names: list[str], column_of: Mapping[str, str]) -> dict[str, int]:
    """Return where each column that is read stands among a file's `names`."""
    places = dict[str, int]()
    for place, name in enumerate(names):
        if (column := column_of.get(column_key(name))) and places.setdefault(column, place) != place:
            raise TaeBenchError(f"{path}: two columns are named `{column}`.")
    if not places.keys() >= set(_NEEDED):
        source, target = (next(key for key, own in column_of.items() if own == name) for name in _NEEDED)
        has = first_few([repr(name[:40]) for name in names if name.strip()], 8) or "none"
        raise TaeBenchError(
            f"{path}: needs the columns `{source}` and `{target}`, named in a header. It has {has}. "
            "`--source-column` and `--target-column` name others."
        )
    return places


def pairs_in(path: Path, rows: Iterable[Row], places: Mapping[str, int]) -> Iterator[Pair]:
    """Yield the pair in each row that is not blank. `places` says where each field of a `Pair` stands."""
    for place, row in rows:
        given = ((name, row[at] if at < len(row) else None) for name, at in places.items())
        cells = {name: _cell_text(cell, f"{path}, {place}: `{name}`") for name, cell in given}
        source, target = cells.pop("source"), cells.pop("target")
        if source and target:
            yield Pair(place, source, target, **{name: own.lower() for name, own in cells.items()})
        elif source or target or any(cells.values()):
            raise TaeBenchError(f"{path}, {place}: `{'target' if source else 'source'}` is empty.")


def read_pair_file(
    path: Path, columns: tuple[str, ...] = COLUMNS, source: str = "source", target: str = "target"
) -> PairFile:
    """Read `columns` of the pairs in a file, whose suffix gives its format. Blank rows are skipped.

    `source` and `target` are the file's names for those two columns.
    """
    require_file(path, MAX_FILE_BYTES)
    if (keys := (column_key(source), column_key(target)))[0] == keys[1]:
        raise TaeBenchError(f"{path}: `{source}` cannot be both the source and the target.")
    named = [*zip(columns[2:], columns[2:], strict=True), *zip(keys, _NEEDED, strict=True)]
    column_of = {key + ending: column for key, column in named for ending in ("", "_text")}
    if path.suffix.lower() == ".parquet":
        try:
            with pq.ParquetFile(path) as file:
                places = _places(path, names := file.schema_arrow.names, column_of)
                rows = _parquet_rows(path, file, [names[place] for place in places.values()])
                pairs = list(pairs_in(path, rows, places))
        except (OSError, pa.ArrowException) as error:
            raise TaeBenchError(f"{path}: not a readable Parquet file ({error})") from None
    elif path.suffix.lower() in READERS:
        table = read_user_table(path, column_of)
        pairs = list(pairs_in(path, table.rows, places := _places(path, names := table.names, column_of)))
    else:
        raise TaeBenchError(f"{path}: sentence pairs are read from {', '.join(READERS)} and .parquet files.")
    if len(pairs) > MAX_PAIRS:
        raise TaeBenchError(f"{path}: over the limit of {MAX_PAIRS:,} pairs.")
    if not pairs:
        raise TaeBenchError(f"{path}: has no pairs.")
    others = (column_key(name) for place, name in enumerate(names) if place not in places.values())
    unused = [key for key in others if key and "__index_level" not in key]
    left, read = (", ".join(f"`{name}`" for name in own) for own in (unused, columns))
    warning = left and f"{path}: does not use {left[:300]}. The columns that are read are {read}."
    return PairFile(path, pairs, unused, warning)
