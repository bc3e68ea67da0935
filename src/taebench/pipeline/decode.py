"""Stage: fit a family of methods on a substrate, commit their answers, then decode and judge them."""

from collections.abc import Sequence
from importlib import import_module

from taebench.language.certifier import Certifier
from taebench.language.cohorts import Cohorts
from taebench.methods.api import Method
from taebench.pipeline.evaluating import evaluate_methods
from taebench.pipeline.stage import Stage
from taebench.protocol.bench import Bench
from taebench.protocol.encodings import Encodings
from taebench.substrates.loading import load_substrate


def decode_methods(stage: Stage, name: str, methods: Sequence[Method], *, primary_only: bool = False) -> None:
    substrate = load_substrate(stage.input("train", name))
    bench = Bench(
        substrate,
        Cohorts.load(stage.input("cohorts")),
        Encodings.load(stage.input("encode", name)),
        Cohorts.load(stage.input("certify", name)),
        Certifier(),
    )
    evaluate_methods(
        stage,
        methods,
        bench,
        stage.data,
        substrate=name,
        rung=substrate.config["rung"],
        details=substrate.details,
        primary_only=primary_only,
    )


def run(profile: str, name: str, family: str) -> None:
    # By name, so that this stage depends on no other family's code.
    module = import_module(f"taebench.methods.{family}")
    stage = Stage(profile, "decode", name, family, modules=[__name__, module.__name__])
    decode_methods(stage, name, module.methods(stage.settings(f"methods.{family}", module.Settings)))
