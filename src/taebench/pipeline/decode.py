"""Stage: fit a family of methods on a substrate, commit their answers, then decode and judge them."""

from collections.abc import Sequence
from importlib import import_module

from taebench.methods.api import Method
from taebench.pipeline.benches import open_bench
from taebench.pipeline.evaluating import evaluate_methods
from taebench.pipeline.stage import Stage


def decode_methods(stage: Stage, name: str, methods: Sequence[Method], *, primary_only: bool = False) -> None:
    bench, about = open_bench(stage.profile, name)
    evaluate_methods(stage, methods, bench, stage.data, primary_only=primary_only, **about)


def run(profile: str, name: str, family: str) -> None:
    # By name, so that this stage depends on no other family's code.
    module = import_module(f"taebench.methods.{family}")
    stage = Stage(profile, "decode", name, family, modules=[__name__, module.__name__])
    decode_methods(stage, name, module.methods(stage.settings(f"methods.{family}", module.Settings)))
