"""Sentence pairs as people really save them, and the limits on what users bring."""

import csv
import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command

from taebench.base.errors import TaeBenchError
from taebench.base.user_tables import tidy
from taebench.base.yaml_files import read_yaml
from taebench.cli.sentences import sentences as show_sentences
from taebench.language.certifier import Certifier
from taebench.language.own_cohorts import TOO_LONG, own_cohort, tidied
from taebench.language.pair_files import Pair, read_pair_file
from taebench.pipeline.new_project import create_study
from taebench.pipeline.smoke import override
from taebench.pipeline.stages import sentences
from taebench.protocol.judging import CertifierJudge

ROWS = [
    ("The nurse called the pilot.", "The pilot called the nurse."),
    ("Of course, the fiancé thanks the queen.", "Of course, the fiancé thanked the queen."),
    ("The fox followed the hen.", "The fox did not follow the hen."),
]


def delimited(rows=ROWS, header=("source", "target"), **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


def read_pairs(path):
    return read_pair_file(path).pairs


def workbook():
    with pd.ExcelWriter(saved := io.BytesIO()) as book:
        pd.DataFrame({"About": ["Three pairs"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame(ROWS, columns=["Source", "Target"]).to_excel(book, sheet_name="Pairs", startrow=2)
    return saved.getvalue()


def cohort_of(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return own_cohort(read_pairs(path), Certifier())


SAVED_AS = {
    "bom.csv": "\ufeff" + delimited(),
    "crlf.csv": delimited(lineterminator="\r\n"),
    "semicolons.CSV": delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "excel.txt": delimited(delimiter="\t", lineterminator="\r\n"),
    "near repeats.csv": delimited([*ROWS, [own.lower().rstrip(".") + "!" for own in ROWS[0]]]),
    "case.csv": delimited(header=(" Source Text", "TARGET")),
    "blank.csv": delimited([ROWS[0], (), ("", ""), *ROWS[1:]]),
    "title.csv": "My pairs, second try\n\n" + delimited(),
    "order.csv": delimited([row[::-1] for row in ROWS[::-1]], header=("target", "source")),
    "repeats.csv": delimited(ROWS * 2),
    "accents.csv": delimited().replace("é", "e\u0301").replace("The fox", "The\u00a0fox"),
    "lines.jsonl": "".join(json.dumps({"Source": a, "target": b, "id": 1}) + "\n\n" for a, b in ROWS),
    "array.json": json.dumps([{"source": a, "target": b} for a, b in ROWS], indent=1),
    "wrapped.json": json.dumps({"made": 2026, "pairs": [{"source": a, "target": b} for a, b in ROWS]}),
    "columns.json": pd.DataFrame(ROWS, columns=["source", "target"]).to_json(),
    "book.xlsx": workbook(),
    "unnamed notes.csv": delimited([(*ROWS[0], "check"), *ROWS[1:]], header=("source", "target", "")),
    "spaced stops.csv": delimited(
        [[own.replace(".", " .").replace(",", " ,") for own in row] for row in ROWS]
    ),
    "no stops.csv": delimited([(a.lower().rstrip("."), b.rstrip(".")) for a, b in ROWS]),
    "table.parquet": pd.DataFrame(ROWS, columns=["source", "target"]).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_another_way_of_saving_gives_the_same_cohort(tmp_path, name):
    clean = cohort_of(tmp_path / "clean.csv", delimited())
    assert sorted(clean.items.factor) == ["order", "polarity", "tense"]
    assert cohort_of(tmp_path / name, SAVED_AS[name]).sha256 == clean.sha256
    assert cohort_of(tmp_path / "fewer.csv", delimited(ROWS[:2])).sha256 != clean.sha256


REFUSED = {
    "latin.csv": (delimited().encode("cp1252"), "line 3: not UTF-8"),
    "wide.csv": (delimited().encode("utf-16"), "line 1: not UTF-8"),
    "header.csv": (delimited(header=("a", "b")), "needs the columns `source` and `target`.* 'a', 'b'"),
    "open quote.tsv": (
        'source\ttarget\tnote\nA.\tB.\t"see\nC.\tD.\tabove"\n',
        "line 2: a quotation mark opens a cell that takes in the rows down to line 3",
    ),
    "comma.csv": ("source,target\nYes, he did.,No.\n", "line 2: more cells than the header"),
    "half.csv": ("source,target\nThe dog ran.,\n", "line 2: `target` is empty"),
    "many.csv": (delimited([("a", "b")] * 50_001), "over the limit of 50,000 pairs"),
    "large.csv": (" " * 20_000_001, "the limit for such a file is 20 MB"),
    "deep.jsonl": ("[" * 100_000, "line 1: not one JSON object"),
    "cut.jsonl": ('{"source": "A.", "target": "B."}\n{"source": "C.", "tar', "line 2: not one JSON object"),
    "twice.csv": ("source,target,source_text\nA.,B.,C.\n", "two columns are named `source`"),
    "sheet.xlsx": ("", "not a readable workbook"),
    "sheet.ods": ("", "are read from .csv"),
    "broken.parquet": ("PAR1", "not a readable Parquet file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_its_place_and_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(TaeBenchError, match=f"{name}.*{cause}"):
        cohort_of(tmp_path / name, content)


sentence = st.text(st.characters(exclude_categories=("Cs", "Cc")) | st.sampled_from(',;"\t\n'), max_size=30)


@given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_text_comes_back_from_a_delimited_file(rows, delimiter):
    rows = [(f"a{source}", f"b{target}") for source, target in rows]
    with TemporaryDirectory() as folder:
        (path := Path(folder, "pairs.csv")).write_bytes(delimited(rows, delimiter=delimiter).encode())
        assert [pair[1:3] for pair in read_pairs(path)] == [tuple(map(tidy, row)) for row in rows]


@pytest.mark.parametrize(
    ("target", "factor", "reason"),
    [
        ("Dogs!", "", "abstains on its target"),
        ("The cat was chased by the dog.", "order", "differ in voice"),
        ("The dogs chase the cat.", "", "exactly one factor, but in tense, number"),
        ("The cats chased the dog.", "", "exactly one factor, but in agent, patient, number"),
        ("The fox chased the hen.", "", "exactly one factor, but in agent, patient"),
        ("The dog chases the cat.", "number", "differ in tense"),
    ],
)
def test_a_pair_that_cannot_be_judged_is_left_out_with_its_reason(target, factor, reason):
    cohort = own_cohort([Pair("line 2", "The dog chased the cat.", target, factor)], Certifier())
    assert cohort.coverage == 0 and reason in cohort.left_out[0][1]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("a: " + "[" * 40 + "]" * 40, "32 levels"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)),
            "500,000 values",
        ),
        ("#" * 2_000_001, "2 MB"),
    ],
    ids=["nesting", "aliases", "size"],
)
def test_yaml_over_a_limit_is_refused(tmp_path, text, limit):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(TaeBenchError, match=limit):
        read_yaml(tmp_path / "params.yaml")


@pytest.mark.parametrize(
    ("source", "target", "factor", "value"),
    [
        ("The judges warned the actor.", "The actor warned the judges.", "order", ""),
        ("The judges warned the actor.", "The actors warned the judge.", "order", ""),
        ("the author sees the tourists .", "the tourists see the author .", "order", ""),
        ("The lawyers were advised by a doctor.", "A doctor was advised by the lawyers.", "order", ""),
        ("I saw the bankers.", "The bankers saw me.", "order", ""),
        ("The king warns the monk.", "The king warns the monks.", "patient_number", "plural"),
        ("A wolf startled the geese.", "A wolf startled the goose.", "patient_number", "singular"),
        ("The king warns the monks.", "The monks are warned by the king.", "voice", "passive"),
        ("She was not seen by him.", "He didn't see her.", "voice", "active"),
        ("The king warns the monk.", "The king warn the monk.", "agreement", "disagrees"),
    ],
)
def test_a_pair_is_an_item_that_is_judged_against_its_own_target(source, target, factor, value):
    items = own_cohort([Pair("", source, target)], certifier := Certifier()).items
    assert items[["factor", "target_value"]].to_numpy().tolist() == [[factor, value]]
    judge, items = CertifierJudge(certifier), items.assign(native_decode=source)
    assert judge.expresses(items, [source], [target]) == [True] != judge.expresses(items, [source], [source])
    assert judge.outcomes(items, [target]) == [(True, True, True)]
    assert judge.outcomes(items, [source]) == [(False, True, False)]


def test_swapped_nouns_must_have_the_numbers_that_the_users_target_gives_them():
    whole, by_slot = "The actor warned the judges.", "The actors warned the judge."
    for target, other in ((whole, by_slot), (by_slot, whole)):
        items = own_cohort([Pair("", "The judges warned the actor.", target)], Certifier()).items
        items = items.assign(native_decode=items.source_text)
        assert CertifierJudge(Certifier()).outcomes(items, [other]) == [(True, False, False)]


def test_the_command_says_how_many_pairs_the_substrate_gives_back(tmp_path, monkeypatch, capsys):
    rows = [("The nurses thanked the pilot.", "The pilot thanked the nurses."), ROWS[0]]
    (path := tmp_path / "pairs.csv").write_text(delimited(rows))
    monkeypatch.chdir(tmp_path)
    show_sentences(path)
    assert "No substrate was tried on the pairs." in capsys.readouterr().out
    create_study(tmp_path / "study")
    monkeypatch.chdir(tmp_path / "study")
    override(Path("params.yaml"), {"substrates": ["organism-256"], "reference": {"organism-256": {}}})
    show_sentences(path)
    # The organism has no word for "called".
    assert "gives back 1 of the 2 pairs." in capsys.readouterr().out


def test_a_column_that_is_not_read_is_named(tmp_path):
    (path := tmp_path / "pairs.csv").write_text(delimited([(*ROWS[0], "a")], ("source", "target", "group")))
    assert "does not use `group`" in read_pair_file(path).warning
    path.write_text(delimited([(*ROWS[0], "a")], ("source", "target", "family")))
    assert not read_pair_file(path).warning


def test_only_the_row_that_is_too_long_is_left_out(tmp_path):
    cohort = cohort_of(tmp_path / "long.csv", delimited([ROWS[0], ("So long. " * 20_000, "No."), *ROWS[1:]]))
    assert len(cohort.items) == 3
    assert [(pair.place, reason) for pair, reason in cohort.left_out] == [("line 3", TOO_LONG)]


def test_what_only_one_sentence_lacks_may_be_a_factor_and_is_not_tidied():
    assert tidied(Pair("", "gonna go", "I will go."), only_shared=True)[1:3] == ("gonna go", "I will go.")
    assert tidied(Pair("", "it is .5 !", "it was .5 !"), only_shared=True)[1:3] == ("It is .5!", "It was .5!")


@pytest.mark.slow
def test_the_advised_options_name_other_columns_and_are_kept_in_the_parameters(root):
    (root / "mine.csv").write_text(delimited(header=("Good one", "bad")))
    with pytest.raises(TaeBenchError, match="`--source-column` and `--target-column` name others"):
        read_pairs(root / "mine.csv")
    options = ("--source-column", "good one", "--target-column", "bad", "--add", "mine")
    assert "3 of 3 pairs" in command("taebench", "sentences", "mine.csv", *options, cwd=root).stdout
    sentences.run("default", "mine")
    (items,) = root.glob("work/**/mine/**/items.parquet")
    assert sorted(pd.read_parquet(items).source_text) == sorted(source for source, _ in ROWS)


def test_whole_numbers_beside_a_blank_are_families(tmp_path):
    table = pd.DataFrame(ROWS, columns=["source", "target"]).assign(family=[7, None, 8])
    table.to_json(tmp_path / "pairs.jsonl", orient="records", lines=True)
    table.to_parquet(tmp_path / "pairs.parquet")
    for path in tmp_path.iterdir():
        assert [pair.family for pair in read_pairs(path)] == ["7", "", "8"]


@pytest.mark.parametrize("quotes", ['""', "“”", "''"])
def test_a_sentence_in_quotation_marks_is_judged(quotes):
    pair = Pair("", *(f"{quotes[0]}{text}{quotes[1]}" for text in ROWS[0]))
    assert own_cohort([pair], Certifier()).items.factor.tolist() == ["order"]


@pytest.mark.parametrize(
    "pair",
    [
        ("The tall king warns the monk.", "The short king warned the monk."),
        ("The king warned the monk on Monday.", "The king did not warn the monk on Friday."),
        ("The king warned the monks.", "The monks were warned by a king."),
    ],
)
def test_a_pair_with_a_second_change_is_left_out(pair):
    ((_, reason),) = own_cohort([Pair("", *pair)], Certifier()).left_out
    assert "differ in other words" in reason


def test_a_small_parquet_file_with_a_huge_cell_is_refused_from_its_metadata(tmp_path, monkeypatch):
    table = pd.DataFrame({"source": ["a" * 30_000_000], "target": ["b"]})
    table.to_parquet(path := tmp_path / "small.parquet", compression="zstd")
    monkeypatch.delattr("pyarrow.parquet.ParquetFile.iter_batches")
    with pytest.raises(TaeBenchError, match="unpacks to 30 MB"):
        read_pairs(path)
    assert path.stat().st_size < 10_000
