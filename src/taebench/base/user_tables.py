"""Read a table as people and their programs save it: delimited text, JSON or a workbook.

No row is dropped or shifted in silence. What cannot be placed is refused, with its line.
"""

import csv
import json
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from operator import eq
from pathlib import Path
from typing import Any, NamedTuple

from taebench.base.errors import TaeBenchError
from taebench.base.files import MAX_TEXT_BYTES, read_text, require_file
from taebench.base.typed_values import is_missing, is_number

_DELIMITERS = "\t;,|"
_ROWS_AT_THE_TOP = 40
_TYPED = str.maketrans({"’": "'", "\u200b": None, "\ufeff": None})
_BETWEEN_VALUES = re.compile(r"[\s\ufeff]*")


class Row(NamedTuple):
    """A row's cells, and where it stands in its file, such as "line 3"."""

    place: str
    cells: list[Any]


class UserTable(NamedTuple):
    """The names of a table's columns, and its rows. A row may be shorter than the names."""

    names: list[str]
    rows: list[Row]


def tidy(text: str) -> str:
    """Return `text` in Unicode NFC, with straight apostrophes, single spaces and no zero-width spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPED).split())


def column_key(name: Any) -> str:
    """Return what the spellings of a column's name share, such as "Mean score" and "mean_score"."""
    return tidy(str(name)).lower().replace(" ", "_")


def _width(cells: Sequence[str]) -> int:
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1].strip()), 0)


def _named(cells: Iterable[str], wanted: Collection[str]) -> int:
    return len(set(map(column_key, cells)).intersection(wanted))


def _fit(rows: Iterable[list[str]], wanted: Collection[str]) -> tuple[int, int]:
    """Return the most wanted names in one of the first rows, and how many of those rows are split alike."""
    top = list(islice(rows, _ROWS_AT_THE_TOP))
    widths = Counter(len(cells) for cells in top if len(cells) > 1)
    return max((_named(cells, wanted) for cells in top), default=0), max(widths.values(), default=0)


def _header_by_shape(path: Path, rows: list[Row]) -> int:
    """Return the header's index where no column's name is known, or raise an error if that is in doubt."""
    keys = [list(map(column_key, row.cells)) for row in rows]
    filled = [sum(map(bool, own)) for own in keys]
    first = next(n for n, count in enumerate(filled) if count > 1 or max(filled) == 1)
    if not (numeric := {column for column, cell in enumerate(keys[-1]) if is_number(cell)}):
        return first
    words = [{n for n, key in enumerate(own) if not is_number(key) and not is_missing(key)} for own in keys]
    fitting = {keys.index(own) for own, wordy in zip(keys, words, strict=True) if numeric <= wordy}
    if len(fitting) == 1 and max(filled[: min(fitting)], default=0) < filled[min(fitting)]:
        return min(fitting)
    raise TaeBenchError(
        f"{path}, {rows[first].place}: it is unclear whether this is the header. Name one of the columns "
        "in the query, as in count(score)."
    )


def _table(path: Path, rows: list[Row], wanted: Collection[str]) -> UserTable:
    """Return the table among a sheet's rows, without titles, comments, blank rows and repeated headers."""
    if not (rows := [row for row in rows if _width(row.cells)]):
        return UserTable([], [])
    top = rows[:_ROWS_AT_THE_TOP]
    at = max(range(len(top)), key=lambda n: (_named(top[n].cells, wanted), _width(top[n].cells)))
    if not _named(header := top[at].cells, wanted):
        if any(re.fullmatch(r"column\d+", key) for key in wanted):
            # These are DuckDB's names for the columns of a file without a header.
            at, header = -1, [f"column{n:0{len(str(_width(header) - 1))}}" for n in range(_width(header))]
        elif wanted:
            # The caller says which names it misses.
            return UserTable(next((row.cells for row in top if _width(row.cells) > 1), top[0].cells), [])
        else:
            header = rows[at := _header_by_shape(path, top)].cells
    keys, width, below = list(map(column_key, header)), _width(header), []
    for place, cells in rows[at + 1 :]:
        if len(cells) > len(keys) and _width(cells) > len(keys):
            advice = "Name each column, and quote a cell that holds the separator."
            raise TaeBenchError(f"{path}, {place}: more cells than the header has. {advice}")
        is_header = len(cells) >= width and all(map(eq, map(column_key, cells), keys))
        if not is_header and not (cells[0].startswith(("# ", "```")) and width > _width(cells) == 1):
            unnamed = [""] * (len(keys) - len(cells)) if len(cells) >= width else []
            below.append(Row(place, cells[: len(keys)] + unnamed))
    return UserTable(list(map(tidy, header)), below)


def _delimited(path: Path, wanted: Collection[str]) -> UserTable:
    csv.field_size_limit(MAX_TEXT_BYTES)
    lines, rows, last = [f"{line}\n" for line in read_text(path).split("\n")], list[Row](), 0
    split = partial(csv.reader, skipinitialspace=True)
    fits = {own: _fit(split(filter(str.strip, lines), delimiter=own), wanted) for own in _DELIMITERS}
    delimiter = max((own for own in fits if fits[own][1]), key=fits.__getitem__, default=",")
    try:
        for cells in (reader := split(lines, delimiter=delimiter, strict=True)):
            first, last = last + 1, reader.line_num
            # A stray quotation mark makes one cell of many rows.
            taken_in = (line.count(delimiter) for cell in cells for line in cell.split("\n")[1:])
            if last > first and max(taken_in) >= (1 if delimiter == "\t" else max(len(cells) - 1, 1)):
                cause = f"a quotation mark opens a cell that takes in the rows down to line {last}"
                raise TaeBenchError(f"{path}, line {first}: {cause}. Close it on its own line, or remove it.")
            rows.append(Row(f"line {first}", cells))
    except csv.Error as error:
        raise TaeBenchError(f"{path}, line {last + 1}: {error}. Check its quotation marks.") from None
    return _table(path, rows, wanted)


def _workbook(path: Path, wanted: Collection[str]) -> UserTable:
    from openpyxl import load_workbook

    sheets = {}
    try:
        with zipfile.ZipFile(path) as packed:
            if (size := sum(member.file_size for member in packed.infolist())) > 4 * MAX_TEXT_BYTES:
                raise ValueError(f"it unpacks to {size / 1e6:.0f} MB. Save its table as CSV")
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                # Some programs save a wrong size, which would cut the table short.
                sheet.reset_dimensions()
                grid = [["" if cell is None else str(cell) for cell in cells] for cells in sheet.values]
                width = max(map(_width, grid), default=0)
                rows = ((f"row {n}", cells) for n, cells in enumerate(grid, 1) if any(cells))
                sheets[sheet.title] = [Row(place, (cells + [""] * width)[:width]) for place, cells in rows]
    except Exception as error:
        raise TaeBenchError(f"{path}: not a readable workbook ({error})") from None
    fits = {title: _fit((row.cells for row in rows), wanted) for title, rows in sheets.items() if rows}
    most = max(fits.values(), default=(0, 0))
    best = [title for title, (named, split) in fits.items() if named == most[0] and (split or not most[1])]
    if len(best) > 1 and (most[0] or not wanted):
        raise TaeBenchError(f"{path}: the sheets {best[0]!r} and {best[1]!r} both fit. Save one by itself.")
    return _table(path, sheets[best[0]] if best else [], wanted)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"it has the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice")
    return found


def json_values(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield the place and value of each document in a JSON or JSONL file."""
    text, decoder, line, start, end = read_text(path), json.JSONDecoder(object_pairs_hook=_object), 1, 0, 0
    while (end := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, end), end
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = "nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
            line = getattr(error, "lineno", line)
            raise TaeBenchError(f"{path}, line {line}: not one JSON object ({cause}).") from None
        yield f"line {line}", value


def _records(document: Any, wanted: Collection[str]) -> list[Any]:
    """Return the rows of a lone document. They may lie under one of its keys, or be given by column."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = [own for own in document.values() if isinstance(own, list) and own and isinstance(own[0], dict)]
    if len(lists := [own for own in lists if _named(own[0], wanted)]) == 1 and not _named(document, wanted):
        return lists[0]
    # This is how pandas writes a table by default.
    if all(isinstance(own, dict) and "".join(own).isdigit() for own in document.values()):
        index = dict.fromkeys(key for column in document.values() for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    return [document]


def _json(path: Path, wanted: Collection[str]) -> UserTable:
    records = list(json_values(path))
    if len(records) == 1 and (inner := _records(records[0][1], wanted)) != [records[0][1]]:
        records = [(f"row {number}", record) for number, record in enumerate(inner, 1)]
    if stray := next((place for place, record in records if not isinstance(record, dict)), None):
        raise TaeBenchError(f"{path}, {stray}: not one JSON object.")
    keys = {name: column_key(name) for name in dict.fromkeys(name for _, own in records for name in own)}
    names, rows = {key: tidy(name) for name, key in keys.items()}, []
    for place, record in records:
        if len(by_key := {keys[name]: value for name, value in record.items()}) < len(record):
            raise TaeBenchError(f"{path}, {place}: two of its keys differ only in case or spacing.")
        if record:
            rows.append(Row(place, [by_key.get(key) for key in names]))
    return UserTable(list(names.values()), rows)


READERS = {".csv": _delimited, ".tsv": _delimited, ".txt": _delimited}
READERS |= {".json": _json, ".jsonl": _json, ".xlsx": _workbook}


def read_user_table(path: Path, wanted: Collection[str]) -> UserTable:
    """Read the table in a file with one of the suffixes in `READERS`.

    `wanted` holds the `column_key` of each name that the caller looks for, by which the header is found.
    Cells are text, except in JSON.
    """
    require_file(path, MAX_TEXT_BYTES)
    table = READERS[path.suffix.lower()](path, wanted)
    counts = Counter(map(column_key, table.names))
    if twice := next((key for key in wanted if counts[key] > 1), None):
        raise TaeBenchError(f"{path}: two columns are named `{twice}`.")
    return table
