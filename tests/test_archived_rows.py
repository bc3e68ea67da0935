"""An imported table gives its true values, however its rows are ordered, saved or typed."""

import io
import json
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taebench.base.errors import TaeBenchError
from taebench.provenance.register.archived_values import query_file

MEAN, COUNT = "SELECT avg(rate) FROM rows", "SELECT count(*) FROM rows"
CLEAN = "method,rate\nridge,0.25\nsae,0.5\ndas,1.5\n"


def answer(folder, name, content, sql):
    Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return query_file(Path(folder, name), sql)


def saved(name, rates):
    rows = [{"seed": seed, "rate": rate} for seed, rate in enumerate(rates)]
    if name.endswith("sv"):
        return "seed,rate\n" + "".join(f"{row['seed']},{row['rate']}\n" for row in rows)
    return json.dumps(rows) if name.endswith("json") else "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize("name", ["rows.csv", "rows.json", "rows.jsonl"])
def test_fractions_after_many_whole_numbers_keep_their_value(tmp_path, name):
    assert answer(tmp_path, name, saved(name, [0] * 24_000 + [0.25] * 1000), MEAN) == 0.01


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(-(10**6), 10**6) | st.floats(-1e6, 1e6), min_size=1, max_size=6),
    st.sampled_from(["rows.csv", "rows.json", "rows.jsonl"]),
)
def test_any_numbers_come_back(rates, name):
    with TemporaryDirectory() as folder:
        assert answer(folder, name, saved(name, rates), MEAN) == pytest.approx(fmean(rates), abs=1e-6)


def workbook():
    pd.read_csv(io.StringIO(CLEAN)).to_excel(book := io.BytesIO(), index=False, startrow=1)
    return book.getvalue()


SAVED_AS = {
    "line ends.csv": CLEAN.replace("\n", "\r\n", 1).replace("0.5\n", "0.5\r"),
    "title.csv": "Rates by method\n\n" + CLEAN,
    "padded title.csv": "Rates,\n,\n" + CLEAN + ",\n",
    "details.csv": "Exported,2026-03-01,\n" + "method,rate,n\nridge,0.25,1\nsae,0.5,1\ndas,1.5,1\n",
    "comments.csv": "# seed 0\n" + CLEAN + "# done\n",
    "appended.csv": "\ufeff" + CLEAN.replace("das", "\ufeffmethod,rate\ndas"),
    "german.csv": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "typed.tsv": 'Method \t RATE\nridge\t 25%\nsae\t"5e-1"\ndas\t+1.50 \n',
    "one column.csv": "rate\n0.25\n0.5\n1.5\n",
    "texts.jsonl": '{"rate": "0.25"}\n\n{"Rate": 0.5}\r\n{"rate": 1.5, "late": [1]}',
    "columns.json": pd.read_csv(io.StringIO(CLEAN)).to_json(),
    "book.xlsx": workbook(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_another_way_of_saving_gives_the_clean_files_values(tmp_path, name):
    assert [answer(tmp_path, name, SAVED_AS[name], sql) for sql in (MEAN, COUNT)] == [0.75, 3]


@pytest.mark.parametrize(
    ("name", "content", "sql", "value"),
    [
        ("a.csv", CLEAN + "a,NA\nb,\nc,nan\nd,#N/A\n", MEAN, 0.75),
        ("a.jsonl", '{"rate": NaN}\n{"rate": null}\n{"rate": "NA"}\n{"n": 1}\n{"rate": 0.5}', MEAN, 0.5),
        ("a.csv", CLEAN + "None,2\n", f"{MEAN} WHERE method = 'None'", 2),
        ("a.csv", "n;rate\n1.200;0,5\n20;1\n", "SELECT sum(n) FROM rows", 1220),
        ("a.csv", 'n,rate\n"1,200",0.5\n20,1\n', "SELECT sum(n) FROM rows", 1220),
        ("a.csv", "id,ok\n007,TRUE\n7,false\n", "SELECT count(DISTINCT id) + count_if(ok) FROM rows", 3),
        ("a.csv", "day,rate\n31/01/2026,1\n01/02/2026,2\n", f"{MEAN} WHERE day > '2026-01-31'", 2),
        ("a.csv", "layer,rate\n1,1\nall,2\n", f"{MEAN} WHERE layer = 'all'", 2),
        ("a.csv", "a,1\nb,2\n", "SELECT sum(column1) FROM rows", 3),
        ("a.json", '{"m": {"r": [1, 0.5]}}', "SELECT list_avg(m.r) FROM rows", 0.75),
        ("a.jsonl", '{"m": {"r": 1}}\n{"m": {"s": 0, "r": 0.5}}', "SELECT avg(m.r) FROM rows", 0.75),
        ("a.jsonl", '{"a": " x", "b": "x"}', "SELECT count_if(a = b) FROM rows", 0),
    ],
)
def test_a_column_means_what_all_of_its_cells_say(tmp_path, name, content, sql, value):
    assert answer(tmp_path, name, content, sql) == value


@pytest.mark.parametrize(
    ("content", "sql", "cause"),
    [
        (CLEAN + "a,1,x\nb,1,y\nc,1,z\nd,1,z\n", COUNT, "line 5: more cells"),
        (CLEAN + "a,0,5\n", MEAN, "line 5: more cells"),
        (CLEAN + "cut", COUNT, "line 5: fewer cells"),
        (CLEAN + "a,failed\n", MEAN, "line 5: 'failed' in `rate` is not a number"),
        (CLEAN.replace("ridge", '"ridge').replace("das", 'das"'), COUNT, "line 2: a quotation mark"),
        ('rate\n"1,200"\n', MEAN, "line 2: '1,200' in `rate` can be read in two ways"),
        ("day\n01/02/2026\n", "SELECT month(day) FROM rows", "line 2: '01/02/2026' in `day` can be read"),
        ("rate,Rate\n1,2\n", MEAN, "two columns are named `rate`"),
        ("", COUNT, "has no rows"),
    ],
)
def test_what_cannot_be_placed_is_refused_with_its_line(tmp_path, content, sql, cause):
    with pytest.raises(TaeBenchError, match=f"rows.csv.*{cause}"):
        answer(tmp_path, "rows.csv", content, sql)


@pytest.mark.parametrize(
    ("content", "cause", "advised"),
    [
        ("Rates, second try\n" + CLEAN, "line 1: it is unclear", "SELECT count(rate) FROM rows"),
        (
            "seed,rate\n,nats\n1,0.25\n2,0.5\n3,1.5\n",
            "line 2: the row with 'nats'",
            f"{COUNT} WHERE rate <> 'nats'",
        ),
        (CLEAN + "Total,2.25\n", "line 5: the row with 'Total'", f"{COUNT} WHERE method <> 'Total'"),
    ],
)
def test_a_row_that_may_be_no_data_is_settled_by_the_advised_query(tmp_path, content, cause, advised):
    with pytest.raises(TaeBenchError, match=cause):
        answer(tmp_path, "rows.csv", content, COUNT)
    assert answer(tmp_path, "rows.csv", content, advised) == 3
