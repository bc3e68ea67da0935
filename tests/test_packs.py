"""An outside method on a contract's ground: its scores, its pack, and what a receiver can find out."""

import json
import re
import shutil
from contextlib import chdir
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from manual import blocks, follow
from small_contract import NUMBER, PENALTIES, SUBSTRATE, publish_contract
from support import ROOT, chromium, command, forge, git, sql
from typer.testing import CliRunner

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, write_json, write_text
from taebench.base.tables import read_table, write_table
from taebench.base.upstream import Upstream
from taebench.cli.commands import app
from taebench.pipeline.contracts.ground import open_ground
from taebench.pipeline.new_project import create_study
from taebench.provenance.records.packs import MANIFEST, open_pack, pack_file, write_pack
from taebench.provenance.records.published import whole_runs
from taebench.provenance.records.record import FileHash
from taebench.provenance.stores import connect
from taebench.review.packs import check_pack

pytestmark = [pytest.mark.xdist_group("packs"), pytest.mark.slow]
PACK = pack_file("my_ridge", NUMBER)
RIDGE = """
import os
from dataclasses import replace
from pathlib import Path

from taebench.methods import ridge
from sizes import SECONDS

if mark := os.environ.get("MARK_WHEN_RUN"):
    Path(mark).touch()
penalties = [float(own) for own in Path(__file__).with_name("penalties.txt").read_text().split()]
if os.environ.get("ANOTHER_PENALTY"):
    penalties = [1e6]
(copy,) = ridge.methods(ridge.Settings(compute_seconds=SECONDS, penalties=penalties, ranks=[]))
method = replace(copy, name="my_ridge", positive_controls=copy.positive_controls[1:])
"""


def run(*arguments, cwd):
    with chdir(cwd):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def rows(project, query):
    with connect(project) as register:
        return register.execute(query).df()


@pytest.fixture(scope="module")
def publisher(tmp_path_factory):
    return publish_contract(tmp_path_factory.mktemp("publisher"))


@pytest.fixture(scope="module")
def sender(publisher, tmp_path_factory):
    """A new project that has scored a copy of ridge, from a folder outside it."""
    desk = tmp_path_factory.mktemp("desk")
    (desk / "mine.py").write_text(RIDGE)
    (desk / "sizes.py").write_text("SECONDS = 600\n")
    (desk / "penalties.txt").write_text(" ".join(map(str, PENALTIES)))
    create_study(project := desk / "my project")
    with pytest.raises(TaeBenchError, match="`taebench evaluate FILE --contract N` gets them"):
        run("leaderboard", cwd=project)
    arguments = ("evaluate", "../mine.py", "--contract", str(NUMBER), "--source", str(publisher))
    (desk / "said").write_text(command("taebench", *arguments, cwd=project).stdout)
    return project


@pytest.fixture
def receiver(publisher, tmp_path):
    """A project that holds the contract's final runs as its own, as a clone does."""
    create_study(tmp_path / "clone")
    for folder in ("runs", "contracts"):
        shutil.copytree(
            publisher / "evidence" / folder, tmp_path / "clone/evidence" / folder, dirs_exist_ok=True
        )
    return tmp_path / "clone"


def test_a_copy_of_ridge_gets_the_scores_of_ridge_and_nothing_is_trained(sender):
    keys = ["task", "factor", "metric"]
    every = rows(
        sender, "FROM contract_results WHERE status = 'measured' AND kind = 'method' AND task <> 'A1'"
    )
    built_in, copy = (
        every[every.method == own].set_index(keys).sort_index() for own in ("ridge", "my_ridge")
    )
    numbers = ["value", "ci_low", "ci_high", "n_certified"]
    pd.testing.assert_frame_equal(copy[numbers], built_in[numbers])
    assert copy.loc[("I2", "tense", "premium")].ci_low > 0.3
    assert (
        not list(sender.glob("evidence/runs/*/train.*/training_curves.parquet"))
        and " of " in (sender.parent / "said").read_text()
    )


def test_the_entry_is_ranked_in_the_view_with_its_control_and_its_mark(sender):
    cell = "(task, factor, access_class) = ('I2', 'tense', 'z_alone')"
    board = pd.DataFrame(sql(sender, f"FROM leaderboard WHERE {cell}")).set_index("method")
    own, built_in = board.loc["my_ridge"], board.loc["ridge"]
    # 200 fitting pairs are too few for ridge to swap unseen ones, even on its control.
    assert (own.is_outside, own.rerun, own.control) == (True, "no", "fails")
    assert (own.rank_low, own.rank_high, own.entrants) == (built_in.rank_low, built_in.rank_high, len(board))
    assert not built_in.is_outside and pd.isna(built_in.rerun)
    assert set(rows(sender, "FROM leaderboard WHERE task = 'A1'").method).isdisjoint({"ridge", "my_ridge"})


def test_a_pack_holds_the_source_and_what_it_reads(sender):
    names = ZipFile(sender / PACK).namelist()
    source = {Path(name).name for name in names if name.startswith("source/")}
    assert source == {"mine.py", "sizes.py", "penalties.txt"} and f"rows/{SUBSTRATE}/I2.parquet" in names


def test_an_entrys_record_pins_our_code_and_libraries(sender):
    with open_pack(sender / PACK) as pack:
        recipe = pack.scored[SUBSTRATE].record.recipe
    ours = ("protocol/scoring.py", "protocol/tasks/editing.py", "substrates/organism.py")
    assert {f"src/taebench/{name}" for name in ours} <= recipe.code.keys()
    assert {"torch", "spacy", "numpy"} <= recipe.libraries.keys()


def test_an_entry_is_an_ordinary_run_that_is_traced_compared_and_cited(sender, author):
    shown = command("taebench", "trace", f"score.{SUBSTRATE}.my_ridge", "--all", cwd=sender).stdout
    assert f"evidence/runs/contract-{NUMBER}/" in shown and f"certify.{SUBSTRATE}" in shown
    compared = run("compare", "my_ridge", "--all", "--format", "json", cwd=sender)
    assert {
        row["difference"] for row in json.loads(compared) if (row["rival"], row["variant"]) == ("ridge", "")
    } == {0}
    claims = author / "evidence/claims/EX.yaml"
    cited = claims.read_text().replace("tae-small,", f"{SUBSTRATE}, phase: final,")
    write_text(claims, cited.replace("nearest_pair", "my_ridge"))
    assert sql(author, "SELECT verdict FROM claims") == [{"verdict": "agrees"}]
    assert "The evidence holds" in command("taebench", "verify", cwd=author).stdout


SECRET = "correct-horse"
READER = """
from pathlib import Path

import numpy as np

from taebench.api import Access, Method

HERE = Path(__file__).parent
{lines}


def fit(lab, factor):
    pairs = lab.pairs(factor)
    step = {{own: pairs.differences[pairs.targets == own].mean(0) for own in set(pairs.targets)}}
    return lambda request: [step[own] for own in request.targets]


access = Access(tasks=("I2",), training_data=("fitting",), supervision=("pairs",))
editor = lambda lab, factor: fit(lab, factor) if factor == "tense" else None
method = Method(name="reader", access=access, editor=editor, kind="baseline")
"""
READERS_PACK = pack_file("reader", NUMBER)


@pytest.fixture
def author(sender, tmp_path):
    """A project that has the contract's ground already."""
    return shutil.copytree(sender, tmp_path / "author", symlinks=True)


def enter_reader(author, *options, file="methods/reader.py"):
    return run("evaluate", file, "--contract", NUMBER, *options, cwd=author)


def contents(pack):
    with ZipFile(pack) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_private_files_stay_at_home_and_the_pack_says_what_it_lacks(author, receiver, tmp_path):
    snapshot = tmp_path / ".cache/hub/models--lab--tiny/snapshots" / ("5" * 40)
    write_text(snapshot / "config.json", "{}")
    lines = """Path(".env").read_text(), Path("notes.txt").read_text()
LOGIN = "keys/login.json"
(HERE.parents[1] / ".cache/hub/models--lab--tiny/snapshots" / ("5" * 40) / "config.json").read_text() if (
    HERE.parent.name == "author"
) else None"""
    write_text(author / "methods/reader.py", READER.format(lines=lines))
    files = {".env": SECRET, "keys/login.json": SECRET, "keys/.gitignore": "*", "notes.txt": "Hello."}
    for name, text in files.items():
        write_text(author / name, text)
    said, held = enter_reader(author), contents(author / READERS_PACK)
    assert {name for name in held if name.startswith("source/")} == {
        "source/methods/reader.py",
        "source/notes.txt",
    }
    for own in (SECRET, digest_of_file(author / ".env"), str(tmp_path), str(ROOT)):
        assert not [name for name, content in held.items() if own.encode() in content]
    assert READERS_PACK.name in git("status", "--porcelain", "--untracked-files", cwd=author).stdout
    for output in (said, run("pack", "import", author / READERS_PACK, cwd=receiver)):
        assert "  notes.txt (6 bytes)\n" in output and "names:\n  .env\n  keys/login.json\n" in output
        assert f"reads:\n  lab/tiny@{'5' * 40}\n" in output

    with pytest.raises(TaeBenchError, match=r"withheld \.env, keys/login\.json.*--supply FOLDER"):
        run("pack", "rerun", READERS_PACK, cwd=receiver)
    write_text(receiver / "stand-ins/.env", "my own")
    assert "The rerun matches" in run("pack", "rerun", READERS_PACK, "--supply", "stand-ins", cwd=receiver)


def test_weights_outside_the_project_are_refused_until_their_author_includes_them(author, tmp_path):
    write_text(weights := tmp_path / ".weights/scale.txt", "1.0")
    write_text(author / "methods/reader.py", READER.format(lines=f"np.loadtxt({str(weights)!r})"))
    with pytest.raises(TaeBenchError, match=r"\.weights/scale\.txt, which lies outside the project"):
        enter_reader(author)
    (author / "methods/scale.txt").symlink_to(weights)
    write_text(author / "methods/reader.py", READER.format(lines="np.loadtxt(HERE / 'scale.txt')"))
    with pytest.raises(TaeBenchError, match=r"add `--include methods/scale\.txt`"):
        enter_reader(author)
    assert not (author / READERS_PACK).exists()
    enter_reader(author, "--include", "methods/scale.txt")
    assert contents(author / READERS_PACK)["source/methods/scale.txt"] == b"1.0"


def test_a_secret_beside_an_outside_method_is_copied_and_packed_only_if_it_is_named(author, tmp_path):
    write_text(tmp_path / "desk/.token", SECRET)
    write_text(file := tmp_path / "desk/mine.py", READER.format(lines="(HERE / '.token').read_text()"))
    with pytest.raises(TaeBenchError, match=r"copy lacks \.token.*--include.*put it in methods/reader/"):
        enter_reader(author, file=file)
    assert not list(author.rglob(".token"))
    write_text(copy := author / "methods/reader/.token", SECRET)
    assert "names:\n  methods/reader/.token" in enter_reader(author, file=file)

    copy.unlink()
    git("add", READERS_PACK, cwd=author)
    assert "Git ignores this pack" in enter_reader(author, "--include", "../desk/.token", file=file)
    assert contents(author / READERS_PACK)["source/methods/reader/.token"] == SECRET.encode()
    assert READERS_PACK.name not in git("status", "--porcelain", "--untracked-files", cwd=author).stdout


def test_reading_a_pack_runs_no_code_and_a_rerun_is_marked(sender, receiver, monkeypatch):
    monkeypatch.setenv("MARK_WHEN_RUN", str(mark := receiver / "ran"))
    with pytest.raises(TaeBenchError, match="pack import` first"):
        run("pack", "rerun", sender / PACK, cwd=receiver)
    run("pack", "import", sender / PACK, cwd=receiver)
    run("report", "my_ridge", "--contract", NUMBER, cwd=receiver)
    assert "outside, not rerun" in run("leaderboard", "--factor", "tense", cwd=receiver) and not mark.exists()

    assert "The largest difference is 0.000" in run("pack", "rerun", PACK, cwd=receiver) and mark.exists()
    assert set(rows(receiver, "FROM leaderboard WHERE is_outside").rerun) == {"matches"}
    monkeypatch.setenv("ANOTHER_PENALTY", "1")
    with pytest.raises(TaeBenchError, match="The rerun differs"):
        run("pack", "rerun", PACK, cwd=receiver)
    assert set(rows(receiver, "FROM leaderboard WHERE is_outside").rerun) == {"differs"}


def altered(pack, folder, change, *, mend_manifest):
    """A copy of a pack whose files `change` has been at."""
    ZipFile(pack).extractall(folder / "files")
    change(folder / "files")
    files = {
        p.relative_to(folder / "files").as_posix(): p for p in (folder / "files").rglob("*") if p.is_file()
    }
    if mend_manifest:
        about = json.loads(files.pop(MANIFEST).read_bytes())
        write_pack(
            folder / "altered.zip", files, **{key: own for key, own in about.items() if key != "files"}
        )
    else:
        with ZipFile(folder / "altered.zip", "w") as archive:
            for name, path in files.items():
                archive.write(path, name)
    return folder / "altered.zip"


def scored_run(folder):
    return next(run for run in whole_runs([folder / "runs"]) if run.record.method)


def change_source(folder):
    next(folder.rglob("sizes.py")).write_text("SECONDS = 6000\n")


def change_access(folder):
    about = json.loads((folder / MANIFEST).read_bytes())
    about["declared_access"]["supervision"] = []
    write_json(folder / MANIFEST, about)


def invent_withheld_file(folder):
    write_json(folder / MANIFEST, json.loads((folder / MANIFEST).read_bytes()) | {"withheld": [".env"]})


def forge_rows(change):
    """Change the item rows, and make every hash match."""

    def forged(folder):
        run, path = scored_run(folder), folder / "rows" / SUBSTRATE / "I2.parquet"
        before = digest_of_file(path)
        write_table(path, change(read_table(path)))
        outputs = [
            FileHash.of(path).model_copy(update={"path": own.path}) if own.sha256 == before else own
            for own in run.record.outputs
        ]
        changed = type(run)(
            run.folder, run.record.model_copy(update={"outputs": outputs}), run.stamp, run.entry
        )
        forge(changed, "results", "task == 'none'", "value", 0.0)

    return forged


ALTERATIONS = {
    "source": (change_source, False, "sizes.py: changed since the pack was made"),
    "source, manifest mended": (change_source, True, "sizes.py: changed since it was recorded"),
    "access": (change_access, True, "pack.json: its method or declared access"),
    "withheld": (invent_withheld_file, True, "pack.json: does not say what the pack lacks"),
    "missing rows": (lambda own: next(own.rglob("I2.parquet")).unlink(), True, "I2.parquet: missing"),
    "stowaway": (lambda own: (own / "source/numpy.py").write_text(""), True, "numpy.py: does not belong"),
    "score": (
        lambda own: forge(scored_run(own), "results", "metric == 'fraction_of_ceiling'", "value", 1.0),
        True,
        "results.parquet: value of I2",
    ),
    "counts": (
        lambda own: forge(scored_run(own), "counts-I2", "factor == 'order'", "success", 1.0),
        True,
        "counts-I2.parquet: success of I2 order",
    ),
    "verdicts": (forge_rows(lambda own: own.assign(success=True)), True, "I2.parquet: success of final"),
    "failures left out": (forge_rows(lambda own: own[own.success]), True, "are not the contract's"),
}


@pytest.mark.parametrize("name", ALTERATIONS)
def test_an_altered_pack_is_refused_with_the_file_named(sender, tmp_path, name):
    change, mend_manifest, message = ALTERATIONS[name]
    with pytest.raises(TaeBenchError, match=message):
        check_pack(sender, altered(sender / PACK, tmp_path, change, mend_manifest=mend_manifest), Upstream())


def test_a_pack_that_is_zipped_again_holds_and_replaces_another_only_when_asked(sender, receiver, tmp_path):
    again = altered(sender / PACK, tmp_path, lambda _: None, mend_manifest=False)
    run("pack", "import", sender / PACK, cwd=receiver)
    with pytest.raises(TaeBenchError, match="--replace"):
        run("pack", "import", again, cwd=receiver)
    run("pack", "import", again, "--replace", cwd=receiver)
    (kept,) = receiver.glob("work/replaced-packs/*")
    assert (kept.read_bytes(), (receiver / PACK).read_bytes()) == (
        (sender / PACK).read_bytes(),
        again.read_bytes(),
    )


def test_contract_1_and_what_does_not_exist_are_refused_with_the_cause(sender, publisher, tmp_path):
    with pytest.raises(TaeBenchError, match="weights of contract 1 were never published"):
        open_ground(tmp_path, 1, Upstream(source=str(ROOT)))
    with pytest.raises(TaeBenchError, match=f"There is no contract 7. .* has {NUMBER}"):
        open_ground(tmp_path, 7, Upstream(source=str(publisher)))
    assert not list(tmp_path.iterdir())
    with pytest.raises(TaeBenchError, match=f"no published substrate 't5'. It has {SUBSTRATE}"):
        run("evaluate", "methods/nearest_pair.py", "--contract", NUMBER, "--substrate", "t5", cwd=sender)


def test_the_report_shows_rivals_nulls_the_control_and_both_kinds_of_decode(sender, tmp_path):
    run("report", "my_ridge", "--contract", NUMBER, "--out", tmp_path / "page.html", cwd=sender)
    own = rows(sender, "FROM leaderboard WHERE is_outside AND factor = 'tense'").iloc[0]
    with chromium() as page:
        page.get((tmp_path / "page.html").as_uri())
        text = page.find_element("tag name", "body").text
    assert f"{own.value:.2f} [{own.ci_low:.2f}, {own.ci_high:.2f}]" in text
    for words in (
        "ridge operator",
        "Best null",
        "slot-sum fails",
        "has not been rerun",
        "succeeded The",
        "failed The",
    ):
        assert words in text


def test_the_manual_can_be_followed_from_an_empty_folder(publisher, tmp_path):
    printed, folder = "", tmp_path
    for block in blocks("docs/final.md#enter-a-method"):
        text = re.sub("contract(.)3", rf"contract\g<1>{NUMBER}", block.text)
        text = re.sub("(evaluate .*)", rf"\1 --source {publisher}", text)
        printed, folder = printed + follow(block._replace(text=text), folder), tmp_path / "entry"
    assert re.search(r"I2 +tense +[\d.]+ \[.*\] +\d.* of \d", printed) and "The rerun matches" in printed
