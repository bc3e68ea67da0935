"""Keep TAE-Bench's stages in a project's dvc.yaml in step with its params.yaml and with this release."""

from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.files import digest_of_file, read_text, replacing, write_text
from taebench.base.yaml_files import load_yaml, lookup, read_yaml
from taebench.pipeline.definition import STUDY, dvc_yaml, pipeline
from taebench.pipeline.parameters import Params

_OUR_PROGRAM = " taebench-stage "
_REPLACED = Path("work/replaced")


def renew_pipeline(root: Path) -> bool:
    """Write our stages in the project's dvc.yaml again if one is missing or spare, and return whether so.

    The user's own stages stay.
    """
    load_yaml(root / "params.yaml", Params)
    path, wanted = root / "dvc.yaml", pipeline(STUDY, read_yaml(root / "params.yaml"))["stages"]
    if not isinstance(present := lookup(read_yaml(path), "stages"), dict):
        raise TaeBenchError(f"{path}: has no `stages`. `git restore dvc.yaml` brings back what is committed.")
    ours = {name for name, stage in present.items() if _OUR_PROGRAM in str(stage)}
    if ours <= wanted.keys() <= present.keys():
        return False
    stages = (document := (yaml := dvc_yaml()).load(path))["stages"]
    for name in ours:
        del stages[name]
    for place, (name, stage) in enumerate(wanted.items()):
        # A stage of the user's that has one of our names keeps its definition.
        if name not in stages:
            stages.insert(place, name, stage)
    write_text(root / (kept := _REPLACED / f"dvc-{digest_of_file(path)[:12]}.txt"), read_text(path))
    with replacing(path) as draft:
        yaml.dump(document, draft)
    print(f"Wrote TAE-Bench's stages in dvc.yaml again. The earlier file is kept as {kept}.", flush=True)
    return True
