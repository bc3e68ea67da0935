"""Stage: encode, certify, and evaluate some of the methods on the primary split at dose 1."""

from taebench.base.errors import TaeBenchError
from taebench.methods.built_in import built_in
from taebench.methods.family import MethodNames
from taebench.pipeline.evaluation.evaluate import evaluate
from taebench.pipeline.evaluation.inputs import open_bench
from taebench.pipeline.plan import Plan
from taebench.pipeline.stage import Stage, calibration_passed, emptied
from taebench.pipeline.stages import certify, encode
from taebench.protocol.evaluator import EvaluationSettings


def run(profile: str, name: str) -> None:
    """Score the methods under `replicates.run` on the substrate `name`."""
    stage = Stage(profile, "score", name, modules=[__name__])
    known, wanted = (
        built_in(stage.settings, Plan(profile).families),
        stage.settings("replicates.run", MethodNames).methods,
    )
    if unknown := [method for method in wanted if method not in known]:
        raise TaeBenchError(f"{stage.params_file}: replicates.run.methods: there is no method {unknown[0]}.")
    encode.run(profile, name)
    certify.run(profile, name)
    methods, folder = [known[method] for method in wanted], emptied(profile, "decode", name, "replicate")
    cells = stage.settings("evaluation", EvaluationSettings).cells(primary_only=True)
    evaluate(
        stage,
        open_bench(profile, name),
        methods,
        cells,
        folder,
        inputs=[calibration_passed(profile)],
    )
