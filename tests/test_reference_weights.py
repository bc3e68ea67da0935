"""Publishing checkpoints, and getting them again by hash."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from support import ROOT, edited, flip_a_byte, git

from taebench.base import upstream
from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_folder, write_json, write_text
from taebench.base.settings import Settings
from taebench.base.upstream import Upstream
from taebench.pipeline.plan import members_of
from taebench.pipeline.stage import Stage
from taebench.pipeline.stages import train
from taebench.pipeline.stages.train import record_checkpoint
from taebench.provenance.records.published import RUNS
from taebench.provenance.records.publishing import publish
from taebench.substrates import reference
from taebench.substrates.loading import load_substrate
from taebench.substrates.reference import checkpoint_of, fetch

SAMPLE, TRAINED = ROOT / "tests/samples/v1/checkpoint", Path("work/reference/train")
NAMES = ("tiny", "plans")
publish_weights = runpy.run_path(ROOT / "stages/reference/publish.py")["publish_weights"]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A checkout that has published an organism, `tiny`, and a planner that writes into it."""
    (root := tmp_path / "a clône").mkdir()
    monkeypatch.chdir(root)
    git("init", cwd=root)
    write_json(
        root / "stages/reference/params.yaml",
        {"organisms": {"tiny": {}}, "planners": {"plans": {}}} | {"studies": ["RT"], "keep_published": True},
    )
    tiny, plans = (Stage("reference", "train", name, modules=["taebench.base.seeds"]) for name in NAMES)
    for folder in (tiny.data, plans.data / "space"):
        shutil.copytree(SAMPLE, folder, dirs_exist_ok=True)
    write_json(plans.data / "config.json", {"version": 1, "kind": "planner", "rung": "L4", "space": "tiny"})
    tiny.settings("organisms.tiny", Settings)
    for stage in (tiny, plans):
        record_checkpoint(stage)
    publish(RUNS / "reference", {f"train/{name}": TRAINED / name / "records" for name in NAMES}, ())
    monkeypatch.setattr(reference, "INDEX", root / "reference.json")
    monkeypatch.setattr(upstream, "_CHECKOUT", root)
    monkeypatch.setattr(reference, "user_cache_path", lambda name: tmp_path / "cache")
    publish_weights(reference.INDEX)
    git("add", "weights", cwd=root)
    git("commit", "--message", "Weights", cwd=root)
    return root


def installed(monkeypatch, tmp_path, origin):
    """Make the package look as an installer leaves it, with `origin` as its note of where it came from."""
    write_text(tmp_path / "site/taebench-9.dist-info/METADATA", "Name: taebench\nVersion: 9\n")
    if origin:
        write_json(tmp_path / "site/taebench-9.dist-info/direct_url.json", origin)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(upstream, "_CHECKOUT", tmp_path / "site")


@pytest.mark.parametrize("how", ["checkout", "from a folder", "from git", "named"])
def test_every_way_of_getting_the_weights_gives_the_trained_bytes(clone, tmp_path, monkeypatch, how):
    commit = git("rev-parse", "HEAD", cwd=clone).stdout.strip()
    origins = {"from a folder": {"dir_info": {}}, "from git": {"vcs_info": {"commit_id": commit}}}
    if how != "checkout":
        installed(monkeypatch, tmp_path, how in origins and origins[how] | {"url": clone.as_uri()})
    if how == "from git":
        git("rm", "-r", "weights", cwd=clone)
        git("commit", "--message", "A later commit", cwd=clone)
    fetch("tiny", tmp_path / "got", Upstream(source=str(clone) if how == "named" else None))
    assert digest_of_folder(tmp_path / "got") == digest_of_folder(SAMPLE)
    assert load_substrate(tmp_path / "got").identity == load_substrate(SAMPLE).identity


def test_a_planners_space_is_published_once_and_comes_back_with_it(clone, tmp_path):
    assert not (clone / "weights/plans/space").exists()
    fetch("plans", tmp_path / "got", Upstream())
    assert digest_of_folder(tmp_path / "got") == digest_of_folder(TRAINED / "plans/data")


def test_the_weights_that_a_wheel_carries_need_no_clone_and_are_checked(clone, tmp_path, monkeypatch):
    installed(monkeypatch, tmp_path, None)
    monkeypatch.setattr(reference, "PACKAGE", package := tmp_path / "site/taebench")
    shutil.copytree(clone / "weights/tiny", package / "weights/tiny")
    fetch("tiny", tmp_path / "got", Upstream())
    assert digest_of_folder(tmp_path / "got") == digest_of_folder(SAMPLE)
    assert checkpoint_of("tiny", Upstream()) == package / "weights/tiny"
    flip_a_byte(package / "weights/tiny/weights.safetensors")
    with pytest.raises(TaeBenchError, match=r"has the hash .* Reinstall TAE-Bench"):
        checkpoint_of("tiny", Upstream())


def test_a_checkpoint_is_read_in_place_or_else_from_a_cache_that_mends_itself(clone, tmp_path):
    assert checkpoint_of("tiny", Upstream()) == clone / "weights/tiny"
    cached = checkpoint_of("plans", Upstream())
    assert cached.is_relative_to(tmp_path / "cache")
    flip_a_byte(cached / "space/weights.safetensors")
    assert checkpoint_of("plans", Upstream()) == cached
    assert digest_of_folder(cached) == digest_of_folder(TRAINED / "plans/data")
    shutil.rmtree(clone / "weights/plans")
    assert checkpoint_of("plans", Upstream()) == cached


@pytest.mark.slow
def test_weights_that_have_left_the_tree_come_from_their_commit_and_stay_out(clone, tmp_path):
    index = json.loads(reference.INDEX.read_text())
    index["weights"]["tiny"]["commit"] = git("rev-parse", "HEAD", cwd=clone).stdout.strip()
    write_json(reference.INDEX, index)
    git("rm", "-r", "weights/tiny", cwd=clone)
    git("commit", "--message", "Take one out", cwd=clone)
    for place, source in enumerate((None, f"file://{clone}")):
        fetch("plans", tmp_path / f"got-{place}", Upstream(source=source))
        assert digest_of_folder(tmp_path / f"got-{place}") == digest_of_folder(TRAINED / "plans/data")
    publish_weights(reference.INDEX)
    assert json.loads(reference.INDEX.read_text()) == index and not (clone / "weights/tiny").exists()
    git("clone", "--depth", "1", clone.as_uri(), shallow := tmp_path / "shallow", cwd=tmp_path)
    with pytest.raises(TaeBenchError, match="git fetch --unshallow"):
        fetch("tiny", tmp_path / "refused", Upstream(source=str(shallow)))
    git("fetch", "--unshallow", cwd=shallow)
    assert digest_of_folder(checkpoint_of("tiny", Upstream(source=str(shallow)))) == digest_of_folder(SAMPLE)


def test_a_published_organism_is_still_an_organism(clone):
    assert members_of("organisms", {"reference": {"tiny": {}}}) == {"tiny": "reference"}
    assert members_of("planners", {"reference": {"tiny": {}, "plans": {}}}) == {"plans": "reference"}


def test_weights_that_cannot_be_had_are_refused_and_nothing_is_written(clone, tmp_path, monkeypatch):
    def refused(message, name="tiny", **settings):
        with pytest.raises(TaeBenchError, match=message):
            fetch(name, tmp_path / "got", Upstream(**settings))
        assert not (tmp_path / "got").exists()

    refused("reference.tinny: is not published. The names are plans, tiny", name="tinny")
    refused("could not get weights/tiny from", source=str(tmp_path))
    refused("could not get weights/tiny from", source=str(tmp_path / "nowhere"))
    refused("could not get weights/tiny from", source=str(clone), revision="no-such-tag")
    flip_a_byte(clone / "weights/tiny/weights.safetensors")
    refused("has the hash .* but the published weights have")
    installed(monkeypatch, tmp_path, None)
    refused("not installed from a clone or a git URL")
    write_json(reference.INDEX, {"version": 99})
    refused("format version 99 is newer")


def test_only_recorded_checkpoints_within_the_limit_are_published(clone):
    before = digest_of_folder(clone / "weights"), json.loads(reference.INDEX.read_text())
    with pytest.raises(TaeBenchError, match="the limit is 1,000"):
        publish_weights(reference.INDEX, most_bytes=1000)
    flip_a_byte(TRAINED / "tiny/data/weights.safetensors")
    with pytest.raises(TaeBenchError, match="is not the checkpoint that"):
        publish_weights(reference.INDEX)
    assert (digest_of_folder(clone / "weights"), json.loads(reference.INDEX.read_text())) == before


def test_published_weights_are_taken_until_their_entry_changes_or_they_are_deleted(clone):
    def is_trained(name):
        # There is no corpus here, and the entries are incomplete, so training stops at once.
        try:
            train.run("reference", name)
        except TaeBenchError as error:
            assert "params.yaml" in str(error)
            return True
        return False

    before = {name: digest_of_folder(TRAINED / name / "data") for name in NAMES}
    shutil.rmtree("work/reference")
    assert not any(map(is_trained, NAMES))
    assert {name: digest_of_folder(TRAINED / name / "data") for name in NAMES} == before
    sources = {f"train/{name}": TRAINED / name / "records" for name in NAMES}
    assert publish(RUNS / "reference", sources, ()).current == 2
    publish_weights(reference.INDEX)
    with edited(clone / "stages/reference/params.yaml", '"tiny": {}', '"tiny": {"d_z": 8}'):
        assert all(map(is_trained, NAMES))
    write_json(reference.INDEX, {"version": 1, "weights": {"tiny": reference.published()["tiny"]}})
    assert list(map(is_trained, NAMES)) == [False, True]
