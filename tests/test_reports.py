"""The reports of a project that has only some of what the checkout has, and what DVC shows of them."""

import json
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest
from support import command, git

from taebench.base.files import write_json, write_text
from taebench.report.outputs import METRICS, PLOTS, outputs_of
from taebench.report.reports import write_reports

pytestmark = [pytest.mark.integration, pytest.mark.xdist_group("published")]

SHARED = {"reports/claims.md", "reports/findings.md", "reports/evidence.html"}
# A project on published weights, with no study, audit, curve, claim or contract.
BARE = (
    "DELETE FROM stored.runs WHERE profile <> 'standard' OR stage <> 'score' OR substrate <> 'tae-small'",
    "DELETE FROM files.results WHERE record_sha256 NOT IN (SELECT record_sha256 FROM stored.runs)",
    *(f"DELETE FROM {table}" for table in ("stored.claims", "stored.evidence", "stored.studies")),
    "DELETE FROM files.edits",
    "DELETE FROM files.method_controls",
    "UPDATE stored.runs SET profile = 'mine'",
)
TENSE_ALONE = (
    "DELETE FROM files.results WHERE (task, factor) <> ('I2', 'tense')",
    "DELETE FROM stored.runs WHERE method NOT IN ('ridge', 'difference_of_means', 'oracle')",
    "UPDATE stored.runs SET method = 'my_editor' WHERE method = 'difference_of_means'",
)
NOTHING_CERTIFIED = (
    "DELETE FROM stored.runs WHERE method <> 'oracle'",
    """UPDATE files.results SET status = 'gate_failed', reason = 'too few', value = NULL, ci_low = NULL,
        ci_high = NULL WHERE status = 'measured' AND metric <> 'coverage'""",
    "UPDATE files.results SET value = 0, ci_low = 0 WHERE metric = 'coverage'",
    "UPDATE files.results SET n_certified = 0",
)


@pytest.fixture(scope="module")
def bare_register(published, tmp_path_factory):
    path = shutil.copy(published / "evidence/register.duckdb", tmp_path_factory.mktemp("bare"))
    with duckdb.connect(path) as register:
        for change in BARE:
            register.execute(change)
        yield register


@pytest.fixture
def changed(bare_register, tmp_path, monkeypatch):
    """Opens the bare project's register after some changes, in an empty project."""
    monkeypatch.chdir(tmp_path)
    write_text(Path("params.yaml"), "profile: mine\nsubstrates: [tae-small]\n")

    @contextmanager
    def opened(*changes):
        with bare_register.cursor() as register:
            register.begin()
            for change in changes:
                register.execute(change)
            yield register

    return opened


def written():
    return {path.as_posix() for path in Path("reports").glob("*") if path.name != "plots"} | {
        path.as_posix() for path in Path("reports/plots").glob("*")
    }


def page(name):
    return Path("reports", name).read_text()


def commit_as_dvc_project():
    plots = [{f"reports/{name}": plot} for name, plot in PLOTS.items()]
    write_json(Path("dvc.yaml"), {"metrics": [f"reports/{METRICS}"], "plots": plots})
    write_text(Path(".dvc/config"), "[core]\n    analytics = false\n    check_update = false\n")
    git("init", cwd=Path())
    git("add", ".", cwd=Path())
    git("commit", "--message", "Scored", cwd=Path())


def plotted():
    """Return the rows of each plot that `dvc plots show` draws, by title."""
    shown = command("dvc", "plots", "show", cwd=Path())
    assert not re.search("WARNING|ERROR|failed", shown.stdout + shown.stderr)
    specs = map(json.loads, re.findall(r"var spec = (.*);", Path("dvc_plots/index.html").read_text()))
    return {str(spec["title"]): spec["data"]["values"] for spec in specs if spec}


@pytest.mark.slow
def test_one_task_one_factor_and_a_users_method_are_shown_by_the_pages_and_by_dvc(changed):
    own = "record_sha256 IN (SELECT record_sha256 FROM stored.runs WHERE method = 'my_editor')"
    score = "UPDATE files.results SET value = {0}, ci_low = {0} - 0.1, ci_high = {0} + 0.1 WHERE " + own
    with changed(*TENSE_ALONE, score.format(0.75)) as register:
        write_reports(register, "mine")
        assert written() == {*outputs_of("mine"), *SHARED}
        assert "| Method | Control: I2 |\n" in page("table2.md")
        assert "|  | kind | tense |\n" in page("table2-prime.md")
        assert "| my editor | method | 0.75 [0.65, 0.85] |" in page("table2-prime.md")
        assert "###" not in page("tasks.md") and "sensitivity.png" not in page("instruments.md")
        drawn = page("figures/figure2-tae-small.svg")
        assert "my editor" in drawn and ">tense<" in drawn and ">order<" not in drawn

        commit_as_dvc_project()
        register.execute(score.format(0.25))
        write_reports(register, "mine")
    assert json.loads(command("dvc", "metrics", "diff", "--json", cwd=Path()).stdout) == {
        "reports/metrics.json": {
            "tae-small.I2.tense.my_editor": {"old": 0.75, "new": 0.25, "diff": -0.5},
            "tae-small.worst_coverage": {"old": 0.75, "new": 0.25, "diff": -0.5},
        }
    }
    ((title, rows),) = plotted().items()
    scores = {row["method"]: (row["panel"], row["score"]) for row in rows}
    assert "Headline scores" in title and scores["my_editor"] == ("tae-small: I2 tense", "0.25")
    assert set(scores) == {"my_editor", "ridge", "ridge/rank-4", "ridge/rank-16"}


def test_a_substrate_that_certifies_nothing_gets_its_failed_gates_and_no_score(changed):
    with changed(*NOTHING_CERTIFIED) as register:
        write_reports(register, "mine")
    assert written() == {*outputs_of("mine"), *SHARED}
    assert "| tae-small | I2 | tense | vocabulary | too few | 0/300 |" in page("table2.md")
    assert json.loads(page(METRICS)) == {"tae-small": {"worst_coverage": 0}}


def test_a_contract_at_the_root_writes_what_it_declares_even_with_no_run(changed):
    write_text(Path("params.yaml"), "profile: mine\ncontract: {version: 2}\nsubstrates: [tae-small]\n")
    with changed("DELETE FROM stored.runs") as register:
        write_reports(register, "mine")
    assert written() == {*outputs_of("mine", {"contract": {}}), *SHARED} > {"reports/leaderboard.md"}


@pytest.mark.parametrize(
    ("parameters", "wanted"),
    [
        ("substrates: [tae-small]", {"fairness", "figures", "table2", "table2-prime", "tasks"}),
        ("round_trips: []", set()),
    ],
)
def test_a_profile_under_stages_writes_into_its_own_folder_whatever_its_name(changed, parameters, wanted):
    write_text(Path("stages/default/params.yaml"), parameters)
    with changed(*TENSE_ALONE, "UPDATE stored.runs SET profile = 'default'") as register:
        write_reports(register, "default")
    assert outputs_of("default") == ["reports/default"] and written() == {"reports/default", *SHARED}
    assert {path.stem for path in Path("reports/default").iterdir()} == {"organisms", *wanted}


def test_own_sentences_have_their_page_and_metrics_and_an_editor_gets_no_readers_score(changed):
    brought = """INSERT INTO files.results SELECT * REPLACE ('own-letters' AS split, 'mood' AS factor)
        FROM files.results WHERE (task, factor, split) = ('I2', 'tense', 'vocabulary')"""
    few = "DELETE FROM stored.runs WHERE method NOT IN ('ridge', 'linear_probe')"
    with changed(few, "DELETE FROM files.results WHERE task NOT IN ('I2', 'A1')", brought) as register:
        write_reports(register, "mine")
    assert "## letters, on tae-small" in page("sentences.md") and "| mood |" in page("sentences.md")
    metrics = json.loads(page(METRICS))["tae-small"]
    assert metrics["I2"]["own-letters/mood"] == metrics["I2"]["tense"]
    assert list(metrics["A1"]["all"]) == ["linear_probe"]
