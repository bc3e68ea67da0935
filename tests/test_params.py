import re
from pathlib import Path

import pytest
from support import ROOT, git

from taebench.base.errors import TaeBenchError
from taebench.migrations.parameters import upgrade_parameters
from taebench.pipeline.parameters import load_params

TRAINED = """\
organisms:
  organism-64:
    d_z: 64
    architecture: {width: 128, layers: 2, heads: 4, feedforward: 256}
    training: &short
      {seed: 0, steps: 9, sentences_per_step: 4, joined_per_step: 2,
       learning_rate: 0.1, weight_decay: 0, noise: 0}
pretrained:
  minilm:
    model: sentence-transformers/all-MiniLM-L6-v2
    joined_sentences: 20
    architecture: {width: 32, layers: 1, heads: 2, feedforward: 32}
    training: *short
"""
CORPUS = "corpus: {seed: 0, sentences: 80000, joined_sentences: 40000}\n"
TEXT = (ROOT / "stages/standard/params.yaml").read_text() + CORPUS + TRAINED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("test_items:", "test_itmes:", "cohorts.test_itmes: unknown key; did you mean test_items?"),
        (
            "resamples: 2000",
            "resamples: many",
            "bootstrap.resamples: Input should be a valid integer (got 'many')",
        ),
        ("resamples: 2000", "resamples: true", "bootstrap.resamples: Input should be a valid integer"),
        ("d_z: 64", "d_z: -64", "organisms.organism-64.d_z: Input should be greater than or equal to 2"),
        ("ranks: [4, 16]", "ranks: [4, 0]", "methods.ridge.ranks.1: Input should be greater than 0"),
        (
            "heads: 4",
            "heads: 5",
            "organisms.organism-64.architecture: width 128 is not a multiple of heads 5",
        ),
        ("pass_mark: 0.9", "pass_mark: .nan", "calibration.pass_mark: Input should be a finite number"),
        ("doses: [1]", "doses: [0]", "evaluation.doses.0: Input should be greater than 0"),
        ("  trees: 100", "  min_leaf: 100", "found duplicate key"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    (path := tmp_path / "params.yaml").write_text(TEXT.replace(old, new, 1))
    line = TEXT[: TEXT.index(old)].count("\n") + 1 + ("duplicate" in message)
    with pytest.raises(TaeBenchError, match=re.escape(f"{path}, line {line}: {message}")):
        load_params(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("doses: [1]", "doses: [2]", "`doses` must list 1"),
        ("splits: [vocabulary", "splits: [combination", "`splits` must list vocabulary"),
        ("substrates: [", "substrates: [sonar, ", "sonar is under neither"),
        ("substrates: [", "substrates: [minilm, minilm, ", "minilm is used twice"),
        ("substrates: [", "substrates: ['a; rm b', ", "substrates.0: String should match"),
        (
            "joined_sentences: 40000",
            "joined_sentences: 4",
            "pretrained.minilm.joined_sentences: is more than",
        ),
    ],
)
def test_sections_must_agree(tmp_path, old, new, message):
    (path := tmp_path / "params.yaml").write_text(TEXT.replace(old, new, 1))
    with pytest.raises(TaeBenchError, match=message) as caught:
        load_params(path)
    line, key = re.search(r"line (\d+): (?:\S+\.)?([a-z_]+)", str(caught.value).replace(".0:", ":")).groups()
    assert TEXT.splitlines()[int(line) - 1].strip().startswith(f"{key}:")


def test_a_file_saved_on_windows_means_the_same(tmp_path):
    (path := tmp_path / "params.yaml").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    (plain := tmp_path / "plain.yaml").write_text(TEXT)
    assert load_params(path) == load_params(plain)


def test_a_releases_substrates_are_migrated_and_a_layer_keeps_its_plain_mean(tmp_path):
    released = git("show", "15f525d:stages/full/params.yaml", cwd=ROOT).stdout
    layers = "pretrained: {a: {model: a, layer: 0}, b: {model: a, layer: 1, pooling: last}, c: {model: a}}"
    (path := tmp_path / "params.yaml").write_text(
        released.replace("  per_document:", "  folder: mine\n  per_document:") + layers
    )
    assert "natural is now under `organisms`" in upgrade_parameters(path, Path)
    params = load_params(path)
    assert [own.pooling for own in params.pretrained.values()] == ["mean", "last", None]
    natural = params.organisms["natural"]
    assert (natural.d_z, natural.word_pieces.pieces, natural.word_pieces.folder) == (512, 3000, "mine")
    assert params.organisms["full-256-s1"].training.seed == 1 and len(params.organisms) == 11
