"""Plain `dvc repro` reruns what a user's own files, or the installed package, have changed, and no more."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, command, sql, stages_run

from taebench.base.files import write_json, write_text
from taebench.base.yaml_files import read_yaml
from taebench.pipeline.definition import PROFILES, pipeline_text
from taebench.pipeline.smoke import override
from taebench.pipeline.watching import write_seen_hashes, write_todays_hashes

LAST = ["publish", "register", "report"]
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


def watched(folder):
    write_todays_hashes(Path("params.yaml"))
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.json")}


def changed(before, after):
    return {name for name in after if after[name] != before[name]}


def test_a_folder_of_texts_or_of_a_model_changes_only_its_own_stages_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = read_yaml(ROOT / "params.yaml") | {
        "pretrained": {"mine": {"model": "model"}, "theirs": {"model": "distilbert/distilgpt2"}},
        "natural": {"folder": "texts"},
        "natural_edits": [],
    }
    write_json(Path("params.yaml"), params)
    write_text(Path("dvc.yaml"), pipeline_text("default", params))
    for name in ("model/tokenizer.json", "texts/a.txt"):
        write_text(Path(name), "1")
    first = watched(folder := Path("work/default/watched"))
    assert watched(folder) == first
    # The same size and the same time of change.
    before = (path := Path("model/tokenizer.json")).stat()
    path.write_text("2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed(first, second := watched(folder)) == {"train/mine.json"}
    write_text(Path("texts/more/b.txt"), "1")
    assert changed(second, third := watched(folder)) == {"natural-text.json"}
    write_seen_hashes("natural_text", "default")
    assert (folder / "natural-text.json").read_text() == third["natural-text.json"]


def test_another_version_of_a_methods_package_or_a_failure_changes_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = read_yaml(ROOT / "params.yaml") | {"submissions": {"mine": {"file": "mine.py"}}}
    write_json(Path("params.yaml"), params)
    write_text(Path("dvc.yaml"), pipeline_text("default", params))
    name, folder = "score/_submitted/mine.json", Path("work/default/watched")

    def runs_again(libraries, **details):
        record = {"recipe": {"code": {}, "libraries": libraries}, "details": details}
        write_json(Path("work/default/score/_submitted/mine/records/run/record.json"), record)
        write_seen_hashes("submit", "default", "mine")
        return (folder / name).read_text() != watched(folder)[name]

    assert not runs_again({"pytest": pytest.__version__})
    assert runs_again({"pytest": "0.1"}) and runs_again({}, failure="it raised")


@pytest.mark.parametrize("profile", PROFILES)
def test_every_watched_file_that_a_stage_depends_on_is_written(profile, tmp_path, monkeypatch):
    from dvc.repo import Repo

    monkeypatch.chdir(tmp_path)
    (folder := Path() if profile == "default" else Path("stages", profile)).mkdir(parents=True, exist_ok=True)
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(ROOT / folder / name, folder)
    write_todays_hashes(folder / "params.yaml")
    with Repo(uninitialized=True) as repo:
        wanted = {
            dep.def_path for stage in repo.index.stages for dep in stage.deps if "/watched/" in dep.def_path
        }
    assert wanted and wanted == {path.as_posix() for path in Path("work").rglob("*.json")}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A project with two method families, and a method that has a helper and reads a file."""
    command("taebench", "init", "project", cwd=(parent := tmp_path_factory.mktemp("watching")))
    project = parent / "project"
    dropped = dict.fromkeys(("ridge", "das", "dictionaries", "composition", "effects", "operators"))
    listed = {"nearest_pair": None, "signed": {"file": "methods/signed.py"}}
    override(project / "params.yaml", {"methods": dropped, "submissions": listed})
    claims = project / "evidence/claims/EX.yaml"
    write_text(claims, claims.read_text().replace("nearest_pair", "signed"))
    for name, text in {"signed.py": METHOD, "signs.py": "SIGN = 1\n", "sign.txt": "1"}.items():
        write_text(project / "methods" / name, text)
    refusal = command("dvc", "repro", cwd=project, ok=False).stderr
    assert "has no methods.ridge" in refusal and "`taebench repro` writes dvc.yaml again" in refusal
    command("taebench", "repro", cwd=project)
    return project


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project", symlinks=True)


def reproduced(project, *arguments, env=None):
    return stages_run(command("dvc", "repro", *arguments, cwd=project, env=env).stdout)


def score(project):
    (row,) = sql(
        project,
        """SELECT value FROM results WHERE (method, factor, split, dose, metric, variant)
            = ('signed', 'tense', 'vocabulary', 1, 'fraction_of_ceiling', '')""",
    )
    return row["value"]


@pytest.mark.slow
def test_a_changed_helper_or_file_reruns_its_method_once_and_nothing_else(project):
    assert reproduced(project) == [] and (first := score(project)) > 0.5
    write_text(project / "methods/signs.py", "# A comment.\nSIGN = 1\n")
    assert reproduced(project) == []
    write_text(project / "methods/signs.py", "SIGN = -1\n")
    stale = "These scores are stale: methods/signs.py changed"
    assert stale in command("taebench", "compare", "signed", cwd=project).stderr
    command("taebench", "report", "signed", "--out", "page.html", cwd=project)
    assert stale in (project / "page.html").read_text()
    assert "runs     submit@signed" in command("taebench", "repro", "--dry", cwd=project).stdout
    assert reproduced(project) == ["submit@signed", *LAST] and score(project) < 0.1
    write_text(project / "methods/sign.txt", "-1")
    assert reproduced(project) == ["submit@signed", *LAST] and score(project) == first
    assert reproduced(project) == []
    # DVC's cache holds the first run, which must not stand in for one with other files.
    write_text(project / "methods/signs.py", "SIGN = 1\n")
    shutil.rmtree(project / "work/study/score/_submitted/signed")
    assert "submit@signed" in reproduced(project) and score(project) < 0.1
    assert "The evidence holds" in command("taebench", "verify", "--strict", cwd=project).stdout


@pytest.mark.slow
def test_a_plugins_weights_are_followed_and_a_replaced_substrate_verifies(project):
    write_text(project / "letters.py", PLUGIN)
    claims = project / "evidence/claims/EX.yaml"
    write_text(claims, claims.read_text().replace("substrate: organism", "substrate: letters"))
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
    with (package / "methods/probes.py").open("a") as file:
        file.write("UPGRADED = True\n")
    upgraded, pin = os.environ | {"PYTHONPATH": str(package.parent)}, project / "stages/taebench.json"
    before = json.loads(pin.read_text())
    assert "runs     code" in command("taebench", "repro", "--dry", cwd=project, env=upgraded).stdout
    assert json.loads(pin.read_text()) == before
    ran = reproduced(project, env=upgraded)
    assert "decode-probes@organism" in ran and json.loads(pin.read_text()) != before
    assert not {"train-organism@organism", "encode@organism", "decode-baselines@organism"} & set(ran)
