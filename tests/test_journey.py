"""A new project under plain `dvc repro`: built, traced, rerun, and then changed in every way that counts."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from printed import run_printed
from support import ROOT, command, current_records, git, sql, stages_run

from taebench.base.files import write_text
from taebench.pipeline.smoke import override

pytestmark = [pytest.mark.xdist_group("journey"), pytest.mark.integration]
SIGNED = ["submit-controls@signed", "submit@signed-tae-small"]
LAST = ["score@tae-small", "publish"]
METHOD = """
from pathlib import Path

from signs import SIGN

from taebench.api import Access, Method


def fit(lab, factor):
    if factor != "tense":
        return None
    pairs, sign = lab.pairs(factor), SIGN * float(Path("methods", "sign" + ".txt").read_text())
    mean = {value: pairs.differences[pairs.targets == value].mean(0) for value in set(pairs.targets)}
    return lambda request: [sign * mean[value] for value in request.targets]


access = Access(tasks=("I2",), training_data=("fitting",), supervision=("pairs",))
method = Method(name="signed", access=access, editor=fit)
"""
PLUGIN = """
import numpy as np

SHIFT = np.load("shift.npy").astype(np.float32)


class Letters:
    identity = "0" * 64

    def encode(self, texts):
        return np.array([list(text.encode()[:128].ljust(128)) for text in texts], np.float32) + SHIFT

    def decode(self, vectors):
        rows = np.clip((vectors - SHIFT).round(), 32, 126).astype("uint8")
        return [bytes(row).decode().strip() for row in rows]


def load():
    return Letters()
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A project that chose one method family, one task and two factors. Its own method reads two files."""
    command("taebench", "init", "my project", cwd=(parent := tmp_path_factory.mktemp("journey")))
    project = parent / "my project"
    dropped = dict.fromkeys(
        ("probes", "ridge", "das", "dictionaries", "composition", "effects", "operators", "lookup")
    )
    listed = {"nearest_pair": None, "signed": {"file": "methods/signed.py"}}
    chosen = {"tasks": ["I2"], "factors": ["tense", "order"], "splits": ["vocabulary"], "doses": [1]}
    override(project / "params.yaml", {"methods": dropped, "submissions": listed, "evaluation": chosen})
    claims = project / "evidence/claims/EX.yaml"
    write_text(claims, claims.read_text().replace("nearest_pair", "signed"))
    for name, text in {"signed.py": METHOD, "signs.py": "SIGN = 1\n", "sign.txt": "1"}.items():
        write_text(project / "methods" / name, text)
    committed(project)
    command("dvc", "repro", cwd=project)
    return committed(project)


def committed(project):
    git("add", ".", cwd=project)
    git("commit", "--message", "More", cwd=project)
    return project


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project", symlinks=True)


def reproduced(project, target="publish", env=None):
    return stages_run(command("dvc", "repro", target, cwd=project, env=env).stdout)


def score(project):
    (row,) = sql(
        project,
        """SELECT value FROM results WHERE (method, factor, split, dose, metric, variant)
            = ('signed', 'tense', 'vocabulary', 1, 'fraction_of_ceiling', '')""",
    )
    return row["value"]


def test_a_new_project_trains_nothing_scores_what_it_chose_and_verifies(built):
    assert reproduced(built, "dvc.yaml") == [] and score(built) > 0.2
    cells = sql(built, "SELECT DISTINCT task, factor FROM results WHERE status = 'measured' ORDER BY 2")
    assert cells == [{"task": "I2", "factor": "order"}, {"task": "I2", "factor": "tense"}]
    (encoded,) = built.glob("evidence/runs/study/encode.*/record.json")
    assert 0 < json.loads(encoded.read_text())["metrics"]["variance_in_first_axis"] < 0.5
    assert not list(built.glob("evidence/runs/study/train.*/training_curves.parquet"))
    assert sql(built, "SELECT claim_id, verdict FROM claims") == [
        {"claim_id": "EX.tense", "verdict": "agrees"}
    ]
    assert "The evidence holds" in command("taebench", "verify", "--strict", cwd=built).stdout
    assert not git("status", "--porcelain", cwd=built).stdout


@pytest.mark.slow
def test_its_claim_is_traced_and_rerun_by_the_command_that_trace_prints(built):
    shown = command("taebench", "trace", "EX.tense", cwd=built).stdout
    assert "score.tae-small.signed" in shown
    done = run_printed(shown, "taebench verify --rerun", built)
    assert "the rerun's record has the same bytes" in done.stdout


def test_dvc_shows_its_pipeline_in_the_width_of_a_page(built):
    # DVC's layout follows the order of a set.
    seeded = os.environ | {"PYTHONHASHSEED": "1"}
    drawn = command("dvc", "dag", "--collapse-foreach-matrix", cwd=built, env=seeded).stdout
    assert "score" in drawn and max(map(len, drawn.splitlines())) < 300


@pytest.mark.slow
def test_without_git_one_line_says_how_to_go_on(project):
    shutil.rmtree(project / ".git")
    run_printed(command("taebench", "repro", cwd=project, ok=False).stderr, "git init", project)
    assert "0 stages are out of date" in command("taebench", "repro", "--dry", cwd=project).stdout


@pytest.mark.slow
def test_a_changed_helper_or_file_reruns_its_method_once_and_nothing_else(project):
    first = score(project)
    write_text(project / "methods/signs.py", "# A comment.\nSIGN = 1\n")
    assert reproduced(project) == []
    write_text(project / "methods/signs.py", "SIGN = -1\n")
    stale = "These scores are stale: methods/signs.py changed"
    assert stale in command("taebench", "compare", "signed", cwd=project).stderr
    command("taebench", "report", "signed", "--out", "page.html", cwd=project)
    assert stale in (project / "page.html").read_text()
    assert "runs     submit@signed" in command("taebench", "repro", "--dry", cwd=project).stdout
    assert reproduced(project) == [*SIGNED, *LAST] and score(project) < 0.1
    write_text(project / "methods/sign.txt", "-1")
    assert reproduced(project) == [SIGNED[1], *LAST] and score(project) == first
    assert reproduced(project) == []
    # DVC's cache holds the first run, which must not stand in for one with other files.
    write_text(project / "methods/signs.py", "SIGN = 1\n")
    shutil.rmtree(project / "work/study/decode/tae-small/_signed")
    assert SIGNED[1] in reproduced(project) and score(project) < 0.1
    assert "The evidence holds" in command("taebench", "verify", "--strict", cwd=project).stdout


@pytest.mark.slow
def test_a_method_that_comes_to_declare_a_control_gets_one(project):
    controlled = "positive_controls=(PositiveControl('slot-sum', tasks=('I2',)),), editor="
    source = METHOD.replace("editor=", controlled).replace(
        "Access, Method", "Access, Method, PositiveControl"
    )
    write_text(project / "methods/signed.py", source)
    assert reproduced(project, "submit-controls") == SIGNED[:1]
    assert list(project.glob("work/study/positive-controls/_signed/records/*/method_controls.parquet"))


@pytest.mark.slow
def test_a_plugins_weights_are_followed_and_a_replaced_substrate_verifies(project):
    write_text(project / "letters.py", PLUGIN)
    np.save(project / "shift.npy", 0.0)
    override(
        project / "params.yaml", {"plugins": {"letters": {"file": "letters.py"}}, "substrates": ["letters"]}
    )
    assert "bring-substrate@letters" in reproduced(project)
    assert "The evidence holds" in command("taebench", "verify", "--strict", cwd=project).stdout
    before = (vectors := project / "work/study/encode/letters/data/vectors.safetensors").read_bytes()
    np.save(project / "shift.npy", 1.0)
    assert "shift.npy changed" in command("taebench", "verify", cwd=project).stdout
    assert reproduced(project, "encode") == ["bring-substrate@letters", "encode@letters"]
    assert vectors.read_bytes() != before and reproduced(project, "encode") == []


@pytest.mark.slow
def test_an_upgrade_of_the_package_reruns_the_stages_whose_code_it_changed(project, tmp_path):
    package = shutil.copytree(ROOT / "src/taebench", tmp_path / "upgraded/taebench")
    with (package / "methods/baselines.py").open("a") as file:
        file.write("UPGRADED = True\n")
    upgraded, pin = os.environ | {"PYTHONPATH": str(package.parent)}, project / "stages/taebench.json"
    before = json.loads(pin.read_text())
    assert (
        "runs     decode@baselines" in command("taebench", "repro", "--dry", cwd=project, env=upgraded).stdout
    )
    assert json.loads(pin.read_text()) == before
    ran = reproduced(project, "decode", env=upgraded)
    assert "decode@baselines-tae-small" in ran and json.loads(pin.read_text()) != before
    assert not {"fetch-weights@tae-small", "encode@tae-small", "certify@tae-small"} & set(ran)


@pytest.mark.slow
def test_a_substrate_that_certifies_nothing_says_so_and_runs_no_method(project):
    write_text(project / "letters.py", PLUGIN.replace("bytes(row).decode().strip()", '"No."'))
    np.save(project / "shift.npy", 0.0)
    override(project / "params.yaml", {"plugins": {"mute": {"file": "letters.py"}}, "substrates": ["mute"]})
    shown = command("taebench", "repro", cwd=project).stdout
    assert "mute certifies 0 of" in shown and "so only the oracle runs there" in shown
    assert {path.parent.name for path in project.glob("work/study/decode/mute/*/data/*/*.parquet")} == {
        "oracle"
    }
    assert sql(project, "SELECT status, reason FROM results WHERE method = 'signed' AND task = 'I2'") == [
        {"status": "gate_failed", "reason": "fewer than 30 certified items"}
    ]
    assert "The evidence holds" in command("taebench", "verify", "--deep", cwd=project).stdout


@pytest.mark.slow
def test_two_branches_that_each_added_a_method_merge(project):
    start = git("rev-parse", "HEAD", cwd=project).stdout.strip()
    for name in ("first", "second"):
        git("checkout", "-b", name, start, cwd=project)
        write_text(project / f"methods/{name}.py", METHOD.replace('"signed"', f'"{name}"'))
        override(project / "params.yaml", {"submissions": {name: {"file": f"methods/{name}.py"}}})
        reproduced(project)
        committed(project)
    merge = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "merge", "first"]
    subprocess.run(merge, cwd=project, capture_output=True, check=False)
    conflicts = git("diff", "--name-only", "--diff-filter=U", cwd=project).stdout.split()
    assert not [name for name in conflicts if name.startswith("evidence/")]
    git("checkout", "--ours", *conflicts, cwd=project)
    override(project / "params.yaml", {"submissions": {"first": {"file": "methods/first.py"}}})
    reproduced(project)
    assert {"score.tae-small.first", "score.tae-small.second"} <= current_records(project).keys()
    assert "The evidence holds" in command("taebench", "verify", cwd=project).stdout


@pytest.mark.slow
def test_after_a_kill_of_the_command_alone_one_line_says_what_still_runs(project):
    write_text(project / "methods/signs.py", "import time\n\ntime.sleep(100)\nSIGN = 1\n")
    with subprocess.Popen(
        [sys.executable, "-m", "dvc", "repro"],
        cwd=project,
        stdout=subprocess.PIPE,
        start_new_session=True,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    ) as dvc:
        next(line for line in dvc.stdout if b"Running stage 'submit" in line)
        refusal = command("taebench", "repro", cwd=project, ok=False).stderr
        assert re.fullmatch(rf"Error: DVC is still running here.*`kill {dvc.pid}`.\n", refusal)
        os.killpg(dvc.pid, signal.SIGKILL)
        # It has not been waited for, so its process ID is still taken, and DVC calls its files busy.
        write_text(project / "methods/signs.py", "SIGN = 1\n")
        command("taebench", "evaluate", "methods/signed.py", cwd=project)


@pytest.mark.slow
def test_a_project_gets_the_sonar_profile(project):
    refusal = command("taebench", "repro", "--profile", "sonar", cwd=project, ok=False)
    assert "Wrote the profile's parameters" in refusal.stdout and "SONAR" in refusal.stderr
    plan = command("taebench", "repro", "--profile", "sonar", "--dry", cwd=project).stdout
    assert "decode@ridge-sonar\n" in plan and "study-B1" in plan
