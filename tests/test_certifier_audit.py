import csv
import json
from collections import Counter
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from taebench.base.errors import TaeBenchError
from taebench.cli import certifier
from taebench.language.certifier import Certifier
from taebench.language.certifier.accuracy import COLUMNS, audit_file, export_blind_sample, stratum
from taebench.language.lexicon import NOUNS

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

COGS = (
    "Ingrid polished a tuba .\tpolish . agent ( x _ 1 , Ingrid ) AND polish . theme ( x _ 1 , x _ 3 ) "
    "AND tuba ( x _ 3 )\n"
    # Mislabelled, to give the audit an error to find.
    "The glacier melted .\t* glacier ( x _ 1 ) ; melt . agent ( x _ 2 , x _ 1 )\n"
    "Ingrid said that Tobias yawned .\tsay . agent ( x _ 1 , Ingrid ) AND say . ccomp ( x _ 1 , x _ 4 ) "
    "AND yawn . agent ( x _ 4 , Tobias )\n"
)
CONLLU = """\
1 Herons heron NOUN _ _ 4 nsubj _ _
2 did do AUX _ Tense=Past|VerbForm=Fin 4 aux _ _
3 n't not PART _ _ 4 advmod _ _
4 yawn yawn VERB _ VerbForm=Inf 0 root _ _

1 Turnips turnip NOUN _ _ 0 root _ _
""".replace(" ", "\t")
SAMPLE = """\
id,text,status,agent,verb,patient,polarity,tense,number,voice,labelled_by
a,The dog chased the cat.,parsed,dog,chase,cat,positive,past,singular,active,model
b,A dog chased a cat.,parsed,dog,chase,cat,positive,present,singular,active,model
c,The dog chased the the cat.,unparsable,,,,,,,,model
d,The glacier melted.,unparsable,,,,,,,,model
e,The cat chased the dog.,,,,,,,,,
"""


def written(folder, content, name="labels.csv"):
    (folder / name).write_bytes(content.encode())
    return folder / name


def values(audit):
    return audit.summary.set_index(["phenomenon", "metric"])["value"]


def test_scores_cogs_and_lists_the_errors(tmp_path):
    audit = audit_file(written(tmp_path, COGS, "roles.tsv"))
    row = audit.summary.set_index(["phenomenon", "metric"]).loc["all", "agent"]
    assert list(row) == pytest.approx([0.5, 0.0945, 0.9055, 2], abs=1e-4)
    assert audit.left_out == {"more than one event in the logical form": 1}
    assert audit.disagreements[["line", "slot", "expected", "found"]].to_numpy().tolist() == [
        [2, "agent", "glacier", ""],
        [2, "patient", "", "glacier"],
    ]


def test_scores_a_treebank(tmp_path):
    audit = audit_file(written(tmp_path, CONLLU, "trees.txt"))
    assert values(audit)["negated"].to_dict() == dict.fromkeys(
        ["answered", "polarity", "tense", "voice", "all_slots"], 1
    )
    assert audit.left_out == {"no finite main verb": 1}


@pytest.mark.parametrize(
    "content",
    [SAMPLE, "\ufeffMy labels\r\n\r\n" + SAMPLE.replace(",", ";").replace("\n", "\r\n;;;\r\n").upper()],
    ids=["as written", "from a spreadsheet"],
)
def test_scores_a_sample_by_stratum(tmp_path, content):
    audit = audit_file(written(tmp_path, content))
    scores = values(audit)
    assert scores["grammar", "all_slots"] == scores["abstained", "status"] == 1
    assert (scores["spacy", "status"], scores["spacy", "tense"], scores["spacy", "agent"]) == (0.5, 0, 1)
    assert list(audit.disagreements["slot"]) == ["tense", "status"]
    assert audit.left_out == {"not labelled": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAMPLE.replace("present", "future"), "line 3: tense is 'future'"),
        (SAMPLE.replace(",voice", ",vox"), "needs the column `voice`"),
        (SAMPLE.replace("b,A dog", 'b,"A dog'), "line 3: .*quotation mark"),
        (SAMPLE.replace("b,A dog", "b,Well, a dog"), "line 3: more cells"),
        (SAMPLE.replace("\nb,", "\na,"), "line 3: id a is also on line 2"),
        (SAMPLE.replace("dog,chase", "dog,"), "line 2: a parsed sentence needs its verb"),
        (CONLLU.replace("\taux", ""), "line 2: CoNLL-U has 10"),
        (COGS + "A stray sentence .\n", "line 4: expected a sentence, a tab"),
        (SAMPLE.split("\n")[0], "no sentence to score"),
        ("", "not CoNLL-U"),
    ],
    ids=range(10),
)
def test_a_bad_file_names_the_line_and_the_cause(tmp_path, content, message):
    with pytest.raises(TaeBenchError, match=message):
        audit_file(written(tmp_path, content))


def test_a_blind_sample_is_stratified_blank_and_repeatable(tmp_path):
    decodes = [f"The {noun} chased the cat." for noun in NOUNS[:50]]
    decodes += ["A dog chased a cat.", "A cat chased a dog.", "=1+1", "The dog chased the the cat."]
    path = tmp_path / "sample.csv"
    assert export_blind_sample(decodes, path, 7, seed=1) == 7
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    texts = [row["text"] for row in rows]
    assert Counter(map(stratum, Certifier().parse(texts))) == {"grammar": 3, "spacy": 2, "abstained": 2}
    assert "'=1+1" in texts
    assert {row[name] for row in rows for name in COLUMNS[2:]} == {""}

    export_blind_sample(decodes[::-1], tmp_path / "again.csv", 7, seed=1)
    with pytest.raises(TaeBenchError, match="exists"):
        export_blind_sample(decodes, path, 7, seed=2)
    assert path.read_bytes() == (tmp_path / "again.csv").read_bytes()

    labelled = path.read_text("utf-8-sig").replace("'=1+1,", "'=1+1,parsed,,add,,positive,past,,active")
    assert list(audit_file(written(tmp_path, labelled)).disagreements["text"]) == ["=1+1"]


def run(*arguments, stdin=None):
    app = typer.Typer()
    app.command()(certifier.parse)
    app.add_typer(certifier.app, name="certifier")
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_parse_writes_a_line_for_each_line(tmp_path):
    content = "\ufeffThe dog chased the cat.\r\n\r\n\x0c\u2028\r\nThe glacier melted."
    output = run("parse", written(tmp_path, content))
    rows = [json.loads(line) for line in output.splitlines()]
    assert [row["parser"] for row in rows] == ["grammar", None, None, "spacy"]
    assert [row["status"] for row in rows] == ["parsed", "abstained", "abstained", "parsed"]
    assert (rows[3]["agent"], rows[3]["patient"]) == (None, "glacier")
    assert run("parse", "-", stdin=content.encode()) == output


def test_a_table_leaves_markup_alone():
    _header, _rule, row = run("parse", "-", "--format", "table", stdin="[/bold] :dog:\n").splitlines()
    assert row.split() == ["[/bold]", ":dog:", "abstained"]


def test_score_reports_in_both_formats(tmp_path):
    path = written(tmp_path, SAMPLE)
    report = json.loads(run("certifier", "score", path, "--format", "json"))
    assert report["labelled_by"] == {"model": 4}
    assert [row["line"] for row in report["disagreements"]] == [3, 5]
    assert "Left out: 1, not labelled" in run("certifier", "score", path)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "phenomena", "slots", "answered", "right"),
    [
        ("cogs-dev.tsv", ["all"], ["agent", "patient"], 0.95, 0.99),
        ("en_ewt-ud-dev.conllu", ["negated", "not negated"], ["polarity", "tense"], 0.85, 0.97),
    ],
)
def test_meets_its_targets_on_public_data(name, phenomena, slots, answered, right):
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"{name} is not beside the checkout")
    scores = values(audit_file(SHARED_DATA / name))
    for phenomenon in phenomena:
        assert scores[phenomenon, "answered"] >= answered
        assert scores[phenomenon][slots].min() >= right


def test_a_verb_that_disagrees_counts_as_unparsable_in_a_labelled_sample(tmp_path):
    header = "id,text,status,agent,verb,patient,polarity,tense,number,voice,labelled_by\n"
    (path := tmp_path / "sample.csv").write_text(
        header + "a,The nurse thank the pilot.,unparsable,,,,,,,,a model\n"
    )
    assert set(audit_file(path).summary.query("metric == 'status'").value) == {1}
