"""Stage: list, for each kind of stage, the hashes of the source files that it imports.

A stage depends on its own list. DVC would take seconds over a dependency for every file of every stage.
"""

from taebench.files import write_json
from taebench.pipeline.catalogue import FAMILIES, STUDIES
from taebench.pipeline.stage import data_folder
from taebench.provenance.code import PACKAGE, source_hashes


def modules_by_list() -> dict[str, list[str]]:
    scripts = sorted(
        path.stem for path in (PACKAGE / "pipeline").glob("*.py") if b"\ndef run(" in path.read_bytes()
    )
    lists = {script: [f"taebench.pipeline.{script}"] for script in scripts}
    # These two import a further module by name, so that each depends on no other family's or study's code.
    decode, study = lists.pop("decode"), lists.pop("study")
    lists |= {f"decode-{family}": [*decode, f"taebench.methods.{family}"] for family in FAMILIES}
    return lists | {
        f"study-{name}": [*study, f"taebench.studies.{own.module}"] for name, own in STUDIES.items()
    }


def run(profile: str) -> None:
    for name, modules in modules_by_list().items():
        write_json(data_folder(profile, "code") / f"{name}.json", source_hashes(*modules))
