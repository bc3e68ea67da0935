"""The command that a refused checkpoint names does mend it."""

import json
import os

import pytest
from manual import AUTHOR
from printed import run_printed
from ruamel.yaml import YAML
from support import command
from test_arguments import PLUGIN, TEXT
from tiny_models import saved

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_json
from taebench.pipeline.smoke import override
from taebench.substrates.loading import load_substrate
from taebench.substrates.pretrained import PretrainedSettings

pytestmark = pytest.mark.slow

# The stages that run methods would take minutes, and have no part in this.
STAGES = ("watch", "check", "corpus", "train-decoder", "bring-substrate")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("advice") / "project"
    command("taebench", "init", root, cwd=root.parent, env=os.environ | AUTHOR)
    saved("BertModel", root / "model")
    (root / "identity").write_text("0" * 64)
    (root / "counts.py").write_text(PLUGIN.replace('"0" * 64', f"open({str(root / 'identity')!r}).read()"))
    training = PretrainedSettings(model="any").training.model_dump(exclude_defaults=True) | {"steps": 0}
    tiny = {"model": str(root / "model"), "layer": 1, "training": training}
    settings = {"pretrained": {"tiny": tiny}, "plugins": {"counts": {"file": "counts.py"}}}
    settings |= {"substrates": ["tiny", "counts"], "corpus": {"sentences": 200, "joined_sentences": 30}}
    override(root / "params.yaml", settings)
    pipeline = YAML().load(root / "dvc.yaml")
    # A stage of the user's keeps its place, even under one of our names.
    stages = {
        name: own if name in STAGES else {"cmd": "exit 0", "frozen": True}
        for name, own in pipeline["stages"].items()
    }
    YAML().dump({"stages": stages}, root / "dvc.yaml")
    command("dvc", "repro", cwd=root)
    return root


def change_the_model(root):
    (root / "model/notes.txt").write_text("New.")


def change_the_lexicon(root):
    path = root / "work/study/train/tiny/data/config.json"
    write_json(path, json.loads(path.read_text()) | {"tokens": ["other"]})


def change_the_plugin(root):
    (root / "identity").write_text("1" * 64)


@pytest.mark.parametrize(
    ("name", "change", "advice"),
    [
        ("tiny", change_the_model, "dvc repro"),
        ("tiny", change_the_lexicon, "dvc repro"),
        ("counts", change_the_plugin, "dvc repro --force --single-item"),
    ],
)
def test_the_advised_command_makes_the_checkpoint_usable(project, name, change, advice):
    change(project)
    with pytest.raises(TaeBenchError) as refused:
        load_substrate(project / "work/study/train" / name / "data").encode([TEXT])
    run_printed(str(refused.value), advice, project)
    assert len(load_substrate(project / "work/study/train" / name / "data").encode([TEXT])) == 1
