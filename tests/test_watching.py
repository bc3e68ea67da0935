"""The files through which DVC sees a folder, a package or a failure."""

import os
import shutil
from pathlib import Path

import pytest
from support import ROOT

from taebench.base.files import write_json, write_text
from taebench.base.roots import profiles_in
from taebench.base.yaml_files import read_yaml
from taebench.pipeline.renewing import renew_pipeline
from taebench.pipeline.watching import write_seen_hashes, write_todays_hashes


def watched(folder):
    write_todays_hashes(Path("params.yaml"))
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.json")}


def changed(before, after):
    return {name for name in after if after[name] != before[name]}


def test_a_folder_of_texts_or_of_a_model_changes_only_its_own_stages_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    decoder = read_yaml(ROOT / "stages/smoke.yaml")["pretrained"]["minilm"]
    params = read_yaml(ROOT / "params.yaml") | {
        "pretrained": {"mine": decoder | {"model": "model"}, "theirs": decoder},
        "natural": {"folder": "texts", "per_document": 3},
        "natural_edits": [],
        "corpus": read_yaml(ROOT / "stages/smoke.yaml")["corpus"],
    }
    write_json(Path("params.yaml"), params)
    renew_pipeline(Path(), "default")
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
    write_seen_hashes("default", "natural-text")
    assert (folder / "natural-text.json").read_text() == third["natural-text.json"]


def test_another_version_of_a_methods_package_or_a_failure_changes_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = read_yaml(ROOT / "params.yaml") | {"submissions": {"mine": {"file": "mine.py"}}}
    write_json(Path("params.yaml"), params)
    renew_pipeline(Path(), "default")
    name, folder = "decode/tae-small/_mine.json", Path("work/default/watched")

    def runs_again(libraries, **details):
        record = {"recipe": {"code": {}, "libraries": libraries}, "details": details}
        write_json(Path("work/default/decode/tae-small/_mine/data/mine/evaluation.json"), record)
        write_seen_hashes("default", "decode/tae-small/_mine")
        return (folder / name).read_text() != watched(folder)[name]

    assert not runs_again({"pytest": pytest.__version__})
    assert runs_again({"pytest": "0.1"}) and runs_again({}, failure="it raised")


@pytest.mark.parametrize("profile", profiles_in(ROOT))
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
    assert wanted and wanted == {path.as_posix() for path in Path("work").glob("*/watched/**/*.json")}


def test_renewing_keeps_a_users_stage_that_looks_like_an_old_one_and_keeps_ours_frozen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_json(Path("params.yaml"), read_yaml(ROOT / "params.yaml"))
    renew_pipeline(Path(), "default")
    document, run = read_yaml(Path("dvc.yaml")), 'env PYTHONPATH=src PATH=".venv/bin:$PATH" python stages/'
    document["stages"]["cohorts"]["frozen"] = True
    added = {"mine": {"cmd": run + "mine.py default"}, "old": {"cmd": run + "train_once.py default"}}
    write_json(Path("dvc.yaml"), document | {"stages": document["stages"] | added})
    assert renew_pipeline(Path(), "default")
    stages = read_yaml(Path("dvc.yaml"))["stages"]
    assert stages["mine"] == added["mine"] and "old" not in stages and stages["cohorts"]["frozen"]
