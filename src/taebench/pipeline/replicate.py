"""Stage: encode, certify, run some of the methods on the primary split at dose 1, and score them."""

from taebench.errors import TaeBenchError
from taebench.methods.built_in import built_in
from taebench.methods.selection import MethodNames
from taebench.pipeline import certify, encode, score
from taebench.pipeline.decode import decode_methods
from taebench.pipeline.stage import Stage


def run(profile: str, name: str) -> None:
    stage = Stage(profile, "decode", name, "replicate", modules=[__name__])
    known, wanted = built_in(stage.settings), stage.settings("replicates.run", MethodNames).methods
    if unknown := [method for method in wanted if method not in known]:
        raise TaeBenchError(f"{stage.params_file}: replicates.run.methods: there is no method {unknown[0]}.")
    encode.run(profile, name)
    certify.run(profile, name)
    decode_methods(stage, name, [known[method] for method in wanted], primary_only=True)
    score.run(profile, name, "replicate")
