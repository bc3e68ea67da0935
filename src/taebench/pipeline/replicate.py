"""Stage: encode, certify, run some of the methods on the primary split at dose 1, and score them."""

from taebench.errors import TaeBenchError
from taebench.methods import baselines, composition, das, dictionaries, effects, probes, ridge
from taebench.methods.selection import MethodNames
from taebench.pipeline import certify, encode, score
from taebench.pipeline.decode import decode_methods
from taebench.pipeline.stage import Stage

FAMILIES = {
    module.__name__.rpartition(".")[2]: module
    for module in (baselines, probes, ridge, das, dictionaries, composition, effects)
}


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "decode", name, "replicate", modules=[__name__])
    known = {
        method.name: method
        for family, module in FAMILIES.items()
        for method in module.methods(stage.settings(f"methods.{family}", module.Settings))
    }
    wanted = stage.settings("replicates.run", MethodNames).methods
    if unknown := [method for method in wanted if method not in known]:
        raise TaeBenchError(f"{stage.params_file}: replicates.run.methods: there is no method {unknown[0]}.")
    encode.run(profile, name)
    certify.run(profile, name)
    decode_methods(stage, name, [known[method] for method in wanted], primary_only=True)
    score.run(profile, name, "replicate")
