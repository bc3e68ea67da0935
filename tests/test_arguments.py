"""One string in place of a list of texts, or a vector of the wrong shape, gets a message wherever it goes."""

import numpy as np
import pandas as pd
import pytest
import torch
from support import ROOT

from taebench.base.errors import TaeBenchError
from taebench.base.upstream import Upstream
from taebench.language.certifier import Certifier
from taebench.methods.access import Access, MethodError
from taebench.methods.api import Method
from taebench.pipeline.edit_one_sentence import fitted_editor
from taebench.protocol.lab import MeteredLab
from taebench.substrates.authored import DESIGNS, AuthoredCode, ControlCode
from taebench.substrates.loading import load_substrate
from taebench.substrates.plugins import PluginSettings, bring_plugin
from taebench.substrates.protocol import CutOffWarning
from taebench.substrates.reference import checkpoint_of

TEXT = "The dog chased the cat."
NEGATING = Method(name="mine", access=Access(tasks=("I2",)), editor=lambda *_: lambda asked: -asked.vectors)
PLUGIN = """
import numpy as np

class Counts:
    identity = "0" * 64

    def encode(self, texts):
        return np.float32([[len(text), text.count("e")] + [0] * ("wide" in text) for text in texts])

    def decode(self, vectors):
        return [str(row[0]) for row in vectors]

    def log_probability(self, vectors, texts):
        return -vectors.square().sum(1)

load = Counts
"""


def plugin(folder):
    (path := folder / "counts.py").write_text(PLUGIN)
    bring_plugin(PluginSettings(file=str(path)), folder)
    return load_substrate(folder)


def published(name):
    return lambda _: load_substrate(checkpoint_of(name, Upstream()))


def sonar(folder):
    pytest.importorskip("sonar")
    return load_substrate(ROOT / "weights/sonar-mini")


FORMULAS = {
    "authored": lambda _: AuthoredCode(d_z=256, interaction=0, noise=0, seed=0),
    "control": lambda _: ControlCode(DESIGNS["tiny-blocks"], 0),
    "plugin": plugin,
}
TRAINED = {
    "organism": published("organism-256"),
    "planner": published("planner"),
    "natural": published("tae-small"),
    "sonar": sonar,
    "layer": published("distilgpt2"),
    "sentence encoder": published("minilm"),
}


def kinds(names):
    quick = (*FORMULAS, "organism")
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in names]


@pytest.mark.parametrize("kind", kinds(FORMULAS | TRAINED))
def test_every_kind_of_substrate_checks_its_arguments(kind, tmp_path):
    substrate = (FORMULAS | TRAINED)[kind](tmp_path)
    z = substrate.encode([TEXT])
    for texts in ((TEXT,), np.array([TEXT]), pd.Series([TEXT], index=[7])):
        assert np.array_equal(substrate.encode(texts), z)
    for name in {"encode", "plan", "token_states"} & {*dir(substrate)}:
        with pytest.raises(TaeBenchError, match=r"not one string. Put it in a list: \['The dog"):
            getattr(substrate, name)(TEXT)
    for texts in ([TEXT, None], [[TEXT]], pd.DataFrame({TEXT: [TEXT]}), None):
        with pytest.raises(TaeBenchError, match="Expected a list of texts"):
            substrate.encode(texts)
    with pytest.raises(TaeBenchError, match=r"pass z\[None\]"):
        substrate.decode(z[0])
    assert substrate.decode(z[0][None]) == substrate.decode(z.tolist()) != substrate.decode([]) == []
    for vectors in (z[:, :-1], z[:, :1], z.T, z[None], [TEXT], [z[0], z[0, :1]]):
        with pytest.raises(TaeBenchError, match=rf"with the shape \(items, {z.shape[1]}\)"):
            substrate.decode(vectors)
    if hasattr(substrate, "log_probability"):
        one = torch.tensor(z)
        for vectors, texts in (
            (one, TEXT),
            (one, [TEXT] * 2),
            (one[0], [TEXT]),
            (one[:, :1], [TEXT]),
            (z, [TEXT]),
        ):
            with pytest.raises(TaeBenchError, match="Expected a"):
                substrate.log_probability(vectors, texts)


@pytest.mark.parametrize("kind", kinds(TRAINED))
def test_the_probability_of_a_text_that_is_cut_comes_with_a_warning(kind, tmp_path, recwarn):
    substrate = TRAINED[kind](tmp_path)
    z = torch.tensor(substrate.encode([TEXT, TEXT]))
    substrate.log_probability(z, [TEXT, TEXT])
    assert CutOffWarning not in [own.category for own in recwarn]
    with pytest.warns(CutOffWarning, match="1 of the texts were cut"):
        substrate.log_probability(z, [TEXT, "the dog " * 100])


def test_a_plugin_whose_vectors_change_their_length_is_named(tmp_path):
    with pytest.raises(TaeBenchError, match=r"counts.py: encode gave a row of shape \(3,\), not \(2,\)"):
        plugin(tmp_path).encode(["wide", "wider"])


@pytest.mark.parametrize(
    "call",
    [
        lambda lab: lab.encode(TEXT),
        lambda lab: lab.parse(TEXT),
        lambda lab: lab.succeeded("tense", [TEXT], TEXT, [TEXT]),
        lambda lab: lab.decode(np.zeros(lab.d_z)),
        lambda lab: lab.log_probability(torch.zeros(1, lab.d_z), TEXT),
    ],
)
def test_a_wrong_argument_to_the_lab_fails_the_method_and_costs_no_query(call, bench):
    lab = MeteredLab(bench, NEGATING, 0)
    before = lab.meter.used()
    with pytest.raises(MethodError, match=r"Method mine raised ValueError.*Expected a"), lab.meter.running():
        call(lab)
    assert lab.meter.used() == before


def test_the_certifier_and_a_fitted_editor_check_their_arguments(bench):
    with pytest.raises(TaeBenchError, match="not one string"):
        Certifier().parse(TEXT)
    edit, z = fitted_editor(bench, NEGATING, *NEGATING.editors, "order", 0), bench.substrate.encode([TEXT])
    with pytest.raises(TaeBenchError, match=r"pass z\[None\]"):
        edit(z[0])
    assert np.array_equal(edit(z), -z)
