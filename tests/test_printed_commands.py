"""Every command that a page, `trace` or a message prints is run: here, or by the test that `RUN_BY` names."""

import os
import re
import shutil
import subprocess

import pytest
from printed import commands_in, kind_of, kinds_in_the_source, run_printed
from support import ROOT, command, flip_a_byte, git, require_commit, sql
from toy import commit, publish_all, run_stages, score_run

from taebench.base.git import git as git_output
from taebench.pipeline.doctor import fairseq2_finding
from taebench.provenance.records.published import RUNS, visible_folders, whole_runs
from taebench.review.rerun_plans import plans_for
from taebench.review.rerunning import cells_of_run, comparisons

pytestmark = pytest.mark.xdist_group("printed")

CLAIM = "B1.order.ridge"
HERE = "printed_commands"
# For each kind of command, the test file that runs it.
RUN_BY = {
    "dvc pull": "study",
    "dvc push": "study",
    "dvc repro": "journey",
    "dvc repro --force --single-item": "substrate_advice",
    "git clean": HERE,
    "git fetch --unshallow": HERE,
    "git init": "journey",
    "git restore": HERE,
    "make install": HERE,
    "make repro": HERE,
    "pip install": HERE,
    "taebench certifier score": HERE,
    "taebench compare": "study",
    "taebench diff": HERE,
    "taebench doctor": HERE,
    "taebench evaluate": "study",
    "taebench evaluate --contract": "packs",
    "taebench export latex": "committed_evidence",
    "taebench freeze": "final",
    "taebench import": "recording",
    "taebench init": "journey",
    "taebench init --size": HERE,
    "taebench leaderboard": HERE,
    "taebench list": HERE,
    "taebench pack import": "packs",
    "taebench pack rerun": "packs",
    "taebench publish": "stores",
    "taebench rebuild": "committed_evidence",
    "taebench report --contract": "packs",
    "taebench repro": "journey",
    "taebench repro --mend": "study",
    "taebench repro --profile": "final",
    "taebench sentences": "study",
    "taebench sentences --add": "study",
    "taebench sonar": "sonar_command",
    "taebench sonar --download": "sonar_command",
    "taebench sonar --name": "sonar_profile",
    "taebench sql": HERE,
    "taebench trace": HERE,
    "taebench trace --all": HERE,
    "taebench ui": "pages",
    "taebench verify": HERE,
    "taebench verify --deep": "smoke_pipeline",
    "taebench verify --rerun": HERE,
}


def on_the_pages():
    pages = (ROOT / "reports/evidence.html", *ROOT.glob("reports/**/*.md"))
    return {line for page in pages for line in commands_in(page.read_text())}


def test_every_kind_of_printed_command_has_a_test_that_runs_it():
    assert {*kinds_in_the_source(), *map(kind_of, on_the_pages())} == RUN_BY.keys()
    for kind, name in RUN_BY.items():
        text = (ROOT / f"tests/test_{name}.py").read_text().replace(f'"{kind}": ', "")
        # A test of the manual runs the blocks of its page.
        text += "".join(
            (ROOT / page).read_text() for page in set(re.findall(r'blocks\("(docs/.+?)["#]', text))
        )
        words = map(re.escape, kind.removeprefix("taebench ").split())
        assert re.search(r"\b" + r"\b.*".join(words) + r"\b", text), f"test_{name}.py does not run {kind}"


def test_a_command_is_found_wherever_a_text_puts_it():
    text = "Run `dvc repro`. <code>taebench sql &#34;FROM runs&#34;</code>\n"
    text += "Again: taebench trace X --all\nmake do"
    assert commands_in(text) == ["dvc repro", 'taebench sql "FROM runs"', "taebench trace X --all"]
    assert kind_of("taebench pack import my.zip --force") == "taebench pack import --force"


@pytest.mark.integration
def test_a_damaged_run_that_was_never_committed_is_mended_as_the_message_says(root):
    commit()
    run_stages(0.5)
    publish_all()
    flip_a_byte(score_run().folder / "results.parquet")
    refusal = said(root, "sql", "SELECT 1", ok=False)
    run_printed(refusal, "git restore", root)
    (cleaning,) = (line for line in commands_in(refusal) if line.startswith("git clean"))
    command("bash", "-c", f"echo clean | {cleaning}", cwd=root)
    assert sql(root, "SELECT value FROM results") == [{"value": 0.8}]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    require_commit("37b6446")
    git("clone", ROOT, "fresh clone", cwd=(parent := tmp_path_factory.mktemp("printed")))
    return parent / "fresh clone"


def said(clone, *arguments, ok=True):
    done = command("taebench", *arguments, cwd=clone, ok=ok)
    return done.stdout + done.stderr


@pytest.mark.slow
def test_what_trace_and_its_errors_print_runs(clone):
    shown = run_printed(said(clone, "trace", CLAIM), "taebench trace", clone).stdout
    assert "train.distilgpt2" in shown
    for arguments in (("trace", "?"), ("verify", "--rerun", "?")):
        assert CLAIM in run_printed(said(clone, *arguments, ok=False), "taebench sql", clone).stdout
    # The runs that trained the reference weights are older than today's code.
    assert "train.t5" in run_printed(said(clone, "verify"), "taebench sql", clone).stdout


@pytest.mark.slow
def test_the_command_of_each_study_starts_a_profile_that_has_a_plan(clone):
    # The profiles take hours. Other tests run each of them at a tiny size.
    lines = {row["command"] for row in sql(clone, "SELECT DISTINCT command FROM studies")}
    assert (
        len(lines) > 2
        and commands_in(said(clone, "trace", "S05"))
        and {*map(kind_of, lines)} == {"make repro"}
    )
    for line in lines:
        dry = command("bash", "-c", line, cwd=clone, env=os.environ | {"MAKEFLAGS": "--dry-run"}).stdout
        (started,) = re.findall(r"^\.venv/bin/(taebench repro .+)", dry, re.M)
        assert "runs     cohorts" in command("bash", "-c", f"{started} --dry", cwd=clone).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern", ["dvc.lock", "evidence/contracts/v3.json", "evidence/runs/default/cohorts.*/record.json"]
)
def test_git_restore_mends_a_damaged_file_as_the_message_says(clone, pattern):
    path = next(clone.glob(pattern))
    if path.suffix == ".lock":
        path.write_text("stages: none\n")
    else:
        path.write_text(path.read_text().replace('"seed": 0', '"seed": 1', 1))
    asked = ("trace", CLAIM) if path.name == "record.json" else ("verify",)
    run_printed(said(clone, *asked, ok=False), "git restore", clone)
    assert not git("status", "--porcelain", cwd=clone).stdout


@pytest.mark.slow
def test_the_commands_that_only_show_something_run(clone, tmp_path):
    assert "ridge" in said(clone, "leaderboard") and "patient_number" in said(clone, "list")
    assert "default" in said(clone, "doctor")
    assert "score.organism-256.ridge" in said(clone, "diff", "37b6446", "--all")
    printed = said(clone, "certifier", "sample", tmp_path / "to label.csv", "--size", "3")
    assert "to label.csv" in run_printed(printed, "taebench certifier score", clone, ok=False).stderr
    said(tmp_path, "init", "--size", "default", "larger")
    assert "test_items: 300" in (tmp_path / "larger/params.yaml").read_text()


@pytest.mark.slow
def test_every_run_has_a_plan_whose_stages_find_all_that_it_read(clone):
    runs = whole_runs(visible_folders(clone / RUNS))
    ids = {run.entry.record_sha256[:32] for run in runs}
    claims = {row["claim_id"] for row in sql(clone, "SELECT claim_id FROM claim_evidence")}
    asked = {line.split()[-1] for line in on_the_pages() if kind_of(line) == "taebench verify --rerun"}
    assert len(asked) > 200 and asked <= ids | claims
    plans = list(plans_for(clone, runs))
    assert sum(len(plan.runs) for plan in plans) == len(runs)
    for plan in plans:
        files = git_output("ls-tree", "-r", "--name-only", plan.commit, cwd=clone).splitlines()
        scripts = set(re.findall(r"stages/\w+\.py", " ".join(plan.commands.values())))
        assert all(any(own.startswith(name) for own in files) for name in scripts | plan.outside)
    for run in (run for run in runs if run.record.method == "ridge" or not run.record.method):
        cells = cells_of_run(run)
        found = list(comparisons(run.folder, run, cells))
        assert all(agrees for agrees, _ in found) and len(found) == 1 + len(cells), run.name


@pytest.mark.slow
def test_a_shallow_clone_is_told_how_to_get_a_runs_commit(clone, tmp_path):
    git("clone", "--depth", "1", clone.as_uri(), shallow := tmp_path / "shallow", cwd=tmp_path)
    run_printed(said(shallow, "verify", "--rerun", "train.t5", ok=False), "git fetch --unshallow", shallow)
    runs = [run for run in whole_runs([shallow / RUNS / "reference"]) if run.name == "train.t5"]
    assert [plan.commit for plan in plans_for(shallow, runs)] == [runs[0].stamp.git_commit]


@pytest.mark.slow
def test_a_rerun_gets_the_weights_that_have_left_the_tree(clone):
    (run,) = sql(clone, "FROM runs WHERE is_current AND (profile, name) = ('full', 'train.planner-control')")
    assert not (clone / "weights/planner-control").exists()
    assert "record has the same bytes" in said(clone, "verify", "--rerun", run["record_sha256"][:16])


@pytest.mark.slow
def test_a_reviewer_is_led_from_make_review_to_a_rebuilt_number(clone):
    """With the clone's own environment, which has the locked libraries and nothing of this one."""
    own = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "MAKE", "OMP_"))
    }
    own["PATH"] = f"{clone / '.venv/bin'}{os.pathsep}{own['PATH']}"

    def shell(line, status=0):
        done = subprocess.run(["bash", "-c", line], cwd=clone, env=own, capture_output=True, text=True)
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout + done.stderr

    try:
        shell("make review")
        assert commands_in(shell(f"taebench trace {CLAIM}"))[-1] in on_the_pages()
        # The claim takes ten minutes on its language model. This run of the same contract takes one.
        (found,) = sql(
            clone, "FROM runs WHERE name = 'score.organism-256.difference_of_means' AND contract = 3"
        )
        rerun = commands_in(shell(f"taebench trace {found['record_sha256'][:16]}"))[-1]
        assert kind_of(rerun) == "taebench verify --rerun"
        (clone / "draft.md").write_text("The truncation 0.70 holds.\n")
        assert "1 " in shell("taebench audit draft.md && rm draft.md")
        (advice,) = commands_in(refusal := shell(rerun, 1))
        assert advice == "make install" and len(refusal.splitlines()) == 1
        shell(advice)
        values = re.findall(r"tense fraction_of_ceiling is (\S+) .* rerun, and (\S+) ", shell(rerun))[-1]
        assert abs(float(values[0]) - float(values[1])) < 0.03
        shell("make pipeline")
        assert not git("status", "--porcelain", cwd=clone).stdout
        (mend,) = commands_in(fairseq2_finding("No module named 'sonar'").mend)
        assert kind_of(mend) == "pip install"
        shell(mend)
    finally:
        shutil.rmtree(clone / ".venv", ignore_errors=True)
