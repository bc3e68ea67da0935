"""A submission runs in processes of its own, and its recipe holds all that it imports and opens."""

import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from support import EVALUATION

from taebench.base.errors import TaeBenchError
from taebench.base.faults import plain_errors
from taebench.base.files import write_text
from taebench.methods.submissions import declared_in
from taebench.pipeline.edit_one_sentence import fitted_editor
from taebench.pipeline.example_method import method as example
from taebench.pipeline.stage import Stage
from taebench.protocol.evaluator import Cell, answer_and_judge
from taebench.provenance.records.record import Recipe

pytestmark = pytest.mark.integration
SCALED = """
from pathlib import Path

from taebench.api import Access, Method
{top}


def fit(lab, factor):
    pairs = lab.pairs(factor)
    step = {{own: pairs.differences[pairs.targets == own].mean(0) for own in set(pairs.targets)}}
    return lambda request: [{scale} * step[own] for own in request.targets]


access = Access(tasks=("I2",), training_data=("fitting",), supervision=("pairs",))
method = Method(name="{name}", access=access, editor=fit, kind="baseline")
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def submission(name, scale, top="", **files):
    for file, text in files.items():
        write_text(Path("methods", name, file), text)
    write_text(path := Path("methods", name, "main.py"), SCALED.format(name=name, scale=scale, top=top))
    return declared_in(path)


def evaluate(bench, *methods):
    return answer_and_judge(
        bench, methods, [Cell("I2", "vocabulary")], EVALUATION, Path("work"), refits=False
    )


def tense_success(found):
    return found.rows["I2"].query("factor == 'tense'").success.mean()


def test_two_helpers_of_one_name_and_a_global_setting_stay_with_their_own_methods(bench):
    top = "import torch, helper\ntorch.set_grad_enabled(False)"
    methods = [
        submission(name, "helper.SCALE", top, **{"helper.py": f"SCALE = {scale}"})
        for name, scale in (("forwards", 1), ("backwards", -1))
    ]
    forwards, backwards = evaluate(bench, *methods)
    assert tense_success(forwards) > 0.9 and tense_success(backwards) == 0
    z = np.zeros((1, bench.encodings.vectors.shape[1]))
    first, second = (fitted_editor(bench, own, "", "tense", 0) for own in methods)
    assert first(z, "past").any() and np.array_equal(first(z, "past"), -second(z, "past"))
    assert torch.is_grad_enabled() and "helper" not in sys.modules


@pytest.mark.parametrize(
    ("top", "scale", "file", "text"),
    [
        ("from parts.scale import SCALE", "SCALE", "methods/mine/parts/scale.py", "SCALE = {}"),
        (
            "import importlib",
            "importlib.import_module('la' + 'te').SCALE",
            "methods/mine/late.py",
            "SCALE = {}",
        ),
        ("", "float(Path('sca' + 'le.txt').read_text())", "scale.txt", "{}"),
    ],
)
def test_a_file_that_a_method_imports_or_opens_is_in_its_run_key(bench, top, scale, file, text):
    write_text(Path("params.yaml"), "profile: mine")
    keys, blank = [], Recipe(name="run", parameters_file="", parameters={}, code={}, inputs=[])
    for value in ("1.0", "-1.0"):
        write_text(Path(file), text.format(value))
        (found,) = evaluate(bench, submission("mine", scale, top))
        assert [own.as_posix() for own in found.files] == sorted(["methods/mine/main.py", file])
        assert (tense_success(found) > 0.9) == (value == "1.0")
        keys.append(Stage("mine", "score", modules=()).with_files(blank, list(found.files)).key)
    assert keys[0] != keys[1]


@pytest.mark.parametrize("target", ["Negative", "past", ""])
def test_an_editor_names_the_valid_targets(bench, target):
    edit = fitted_editor(bench, example, "", "polarity", 0)
    with pytest.raises(TaeBenchError, match=r"valid targets are '\w+' and '\w+'"):
        edit(bench.encodings.vectors[:1], target)


def test_too_little_memory_is_one_message():
    with pytest.raises(SystemExit, match="too little memory"), plain_errors():
        torch.empty(2**50)


def test_ctrl_c_during_a_command_is_one_line():
    os.mkfifo("pairs.csv")
    line = [Path(sys.executable).with_name("taebench"), "sentences", "pairs.csv"]
    # A shell starts a background job with this signal ignored.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with (
        subprocess.Popen(line, stderr=subprocess.PIPE, text=True, preexec_fn=heeding) as running,
        Path("pairs.csv").open("w"),
    ):
        running.send_signal(signal.SIGINT)
        said = running.stderr.read().strip()
    assert running.returncode == 130 and said.startswith("Stopped.") and "\n" not in said
