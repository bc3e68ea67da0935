"""Run a claim's query on an imported table."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from taebench.base.errors import TaeBenchError, first_few
from taebench.base.typed_values import AmbiguousError, is_missing, is_number, meanings
from taebench.base.user_tables import READERS, UserTable, column_key, read_user_table
from taebench.provenance.register.database import READ_ONLY

_SUMMARY = re.compile(r"(grand )?totals?|sum|average|mean|overall", re.IGNORECASE)


def _names_in(sql: str) -> dict[str, str]:
    """Return the columns that a query may name, by their keys. "*" stands for all of them."""
    names = dict[str, str]()

    def note(node: dict[str, Any]) -> None:
        spelt = ["*"] if node.get("class") == "STAR" else node.get("column_names", ())
        names.update({column_key(name): name for name in spelt})

    with duckdb.connect(config=READ_ONLY) as database:
        ((tree,),) = database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    json.loads(tree, object_hook=note)
    return names


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).strip()
    return "" if cell is None else json.dumps(cell)


def _texts(table: UserTable, column: int) -> list[str]:
    return [_text(row.cells[column]) for row in table.rows]


def _typed(path: Path, table: UserTable, column: int) -> pa.Array:
    """Return a column as the one type that holds all of its cells."""
    cells = [row.cells[column] for row in table.rows]
    try:
        if any(isinstance(cell, str) for cell in cells):
            texts = _texts(table, column)
            written = (
                [c for row in table.rows if isinstance(c := row.cells[n], str)]
                for n in range(len(table.names))
            )
            if meaning := meanings(texts, written):
                cells = list(map(meaning.get, texts))
            # In JSON, the spaces around a text are meant.
            elif not path.suffix.lower().startswith(".json"):
                cells = [text or None for text in texts]
        if any(isinstance(cell, float) for cell in cells):
            cells = [float(cell) if isinstance(cell, int) else cell for cell in cells]
        return pa.array(cells, from_pandas=True)
    except AmbiguousError as error:
        place = table.rows[texts.index(str(error))].place
        raise TaeBenchError(
            f"{path}, {place}: {str(error)!r} in `{table.names[column]}` can be read in two ways. Write a "
            "number as 1234.5, and a date as 2026-12-31."
        ) from None
    except (pa.ArrowException, OverflowError):
        return pa.array([text or None for text in _texts(table, column)])


def _strays(table: UserTable, columns: list[int]) -> Iterator[str]:
    """Yield the first cell that keeps each of these columns from being one of numbers."""
    for column in columns:
        texts = _texts(table, column)
        words = (n for n, text in enumerate(texts) if not is_missing(text) and not is_number(text))
        if (stray := next(words, None)) is not None and any(map(is_number, texts)):
            place, name = table.rows[stray].place, table.names[column]
            yield f"{place}: {texts[stray][:40]!r} in `{name}` is not a number"


def _answer(rows: pa.Table, sql: str) -> Any:
    # One thread sums in a fixed order, so that each build gives the same last digit.
    with duckdb.connect(config=READ_ONLY | {"threads": 1}) as database:
        database.register("incoming", rows).execute('CREATE TABLE "rows" AS FROM incoming')
        found = database.execute(sql).fetchmany(2)
    if len(found) != 1 or len(found[0]) != 1:
        raise ValueError("the query must give one row of one column")
    return found[0][0]


def _doubtful_rows(table: UserTable) -> Iterator[tuple[int, str]]:
    """Yield the index and a telling cell of each row that may be no data: units on top, or totals below."""
    first, *others = ([_text(cell) for cell in row.cells] for row in (*table.rows[:20], table.rows[-1]))
    if not any(cell.isdigit() or is_number(cell) for cell in first):
        for cell, *below in zip(first, *others, strict=True):
            if not is_missing(cell) and all(map(is_number, below)):
                yield 0, cell
                break
    if _SUMMARY.fullmatch((label := next(filter(None, others[-1]), "")).rstrip(":")):
        yield len(table.rows) - 1, label


def _depends_on(row: int, rows: pa.Table, sql: str, answer: Any) -> bool:
    try:
        return not math.isclose(_answer(pa.concat_tables([rows[:row], rows[row + 1 :]]), sql), answer)
    except (TypeError, ValueError):
        # Without that row there is no number, so the query asks for just that row.
        return False


def query_file(path: Path, sql: str) -> Any:
    """Return the one value that `sql` selects from the table `rows`, which holds the file's rows."""
    if path.suffix.lower() == ".parquet":
        return _answer(pq.ParquetFile(path).read(), sql)
    if path.suffix.lower() not in READERS:
        raise ValueError(f"SQL reads {', '.join(READERS)} and .parquet files")
    named = _names_in(sql)
    table = read_user_table(path, named.keys() - {"*"})
    keys = list(map(column_key, table.names))
    if not table.rows or (named.keys() - {"*"} and not named.keys() & keys):
        has = first_few([repr(name[:40]) for name in table.names], 8) or "nothing"
        raise TaeBenchError(f"{path}: has no rows under a header that the query names. It begins with {has}.")
    if short := next((row for row in table.rows if len(row.cells) < len(keys)), None):
        raise TaeBenchError(f"{path}, {short.place}: fewer cells than the header has.")
    used = [n for n, key in enumerate(keys) if key in named or "*" in named]
    rows = pa.table(
        [_typed(path, table, n) if n in used else _texts(table, n) for n in range(len(keys))],
        [named.get(key, table.names[n] or f"column{n}") for n, key in enumerate(keys)],
    )
    try:
        if isinstance(answer := _answer(rows, sql), str):
            raise ValueError(f"{answer[:60]!r} is not a number")
    except (duckdb.Error, ValueError) as error:
        if stray := next(_strays(table, used), None):
            raise TaeBenchError(f"{path}, {stray}. {error}") from None
        raise
    for row, label in _doubtful_rows(table):
        if f"'{label}'" not in sql and _depends_on(row, rows, sql, answer):
            raise TaeBenchError(
                f"{path}, {table.rows[row].place}: the row with {label!r} may be no data, and changes the "
                "result. Name it in the query's WHERE, to leave it out or to keep it."
            )
    return answer
