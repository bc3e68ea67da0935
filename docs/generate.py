"""Write docs/reference.md from the commands, the model of params.yaml and the register's schema."""

from collections.abc import Iterator
from enum import Enum
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import duckdb
import typer.main
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from taebench.cli.commands import app
from taebench.pipeline.parameters import Params

PAGE = Path(__file__).with_name("reference.md")
# What one row of each view stands for. A new view needs a line here.
ROW_OF = {
    "claims": "claim",
    "claim_evidence": "value that a claim selects",
    "studies": "run of a study",
    "runs": "record, current or not",
    "failures": "failed method",
    "artifacts": "file of a run",
    "lineage": "link between runs",
    "strata": "stratum of a headline score",
    "failure_kinds": "kind of failure in a headline cell",
    "results": "current score",
    "all_results": "score, current or not",
    "contracts": "contract",
    "contract_results": "score under a contract",
    "leaderboard": "headline score under a contract",
    "rankings": "headline score in a profile",
    "primary_comparisons": "difference that a contract named",
    "resolved_premiums": "count of premiums above 0",
    "seed_spread": "score over training seeds",
    "measurements": "value of a study",
    "edit_items": "edited item",
    "sample_decodes": "sample decode",
    "method_controls": "score on a positive control",
    "chosen_settings": "setting that a method chose",
    "trainings": "training of a method",
    "run_metrics": "metric of a run",
    "training_curves": "point of a loss curve",
    "analogues": "substrate that can stand in for SONAR",
    "calibration": "outcome of a control",
    "sensitivity": "point of a calibration curve",
    "certifier_audit": "measure of the certifier",
}
TEXT = """\
# Look up a command, key or view

`make docs` writes this page from the code.

## Commands

`taebench COMMAND --help` explains each option.

{commands}

## Parameters

These are the keys of `params.yaml`. A default follows `=`, before any other choices. `?` marks a key that
is optional too. `*.training` is the section `training`, wherever it occurs.

{parameters}

## Views

Views join on `record_sha256`. `family` is the noun family, and `DESCRIBE results` gives the types.

{views}
"""


def _usage(parameter: Any) -> str:
    choices = parameter.type_descriptor.validation_annotation
    is_choice = isinstance(choices, type) and issubclass(choices, Enum)
    text = "|".join(choice.value for choice in choices) if is_choice else parameter.name.upper()
    if parameter.param_type_name == "option":
        flags = "|".join([*parameter.opts, *parameter.secondary_opts])
        text = flags if parameter.is_flag else f"{flags}={text if is_choice else '…'}"
    return text if parameter.required else f"[{text}]"


def commands(command: Any, words: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield a line for each command: how it is called, and the first paragraph of its help."""
    if inner := getattr(command, "commands", None):
        for name in sorted(inner):
            yield from commands(inner[name], (*words, name))
    else:
        shown = sorted((own for own in command.params if not own.hidden), key=lambda own: own.param_type_name)
        summary = " ".join(command.help.partition("\n\n")[0].split())
        yield f"- `{' '.join([*words, *map(_usage, shown)])}`: {summary}"


def _section_in(annotation: Any, path: str) -> tuple[Any, str] | None:
    """Return the model that a key holds, if any, and its path. NAME stands for the names of its entries."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, path
    path += ".NAME" * (get_origin(annotation) is dict)
    return next(filter(None, (_section_in(own, path) for own in get_args(annotation))), None)


def _key(name: str, field: FieldInfo) -> str:
    kinds = () if get_origin(field.annotation) is dict else (field.annotation, *get_args(field.annotation))
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    if isinstance(field.default, str | int | float) and field.default != "":
        default = str(field.default).lower() if isinstance(field.default, bool) else str(field.default)
        return f"{name}={'|'.join(dict.fromkeys([default, *choices]))}"
    return name + "?" * (not field.is_required()) + f"({'|'.join(choices)})" * (len(choices) > 1)


def _sections(model: Any, path: str = "") -> Iterator[tuple[Any, str]]:
    yield model, path
    for name, field in model.model_fields.items():
        if inner := _section_in(field.annotation, f"{path}.{name}".lstrip(".")):
            yield from _sections(*inner)


def parameters() -> Iterator[str]:
    """Yield a line for each section with its keys. One that occurs in several places goes by its own name."""
    paths: dict[Any, list[str]] = {}
    for model, path in _sections(Params):
        paths.setdefault(model, []).append(path)
    for model, own in paths.items():
        names = own if len(own) == 1 else dict.fromkeys("*." + path.rpartition(".")[2] for path in own)
        title = ", ".join(f"`{name}`" for name in names) if own[0] else "The top level"
        yield f"- {title}: `{' '.join(_key(*field) for field in model.model_fields.items())}`"


def views() -> Iterator[str]:
    """Yield a line for each public view, with its columns."""
    with duckdb.connect() as register:
        register.execute((files("taebench.provenance.register") / "register.sql").read_text())
        public = "SELECT view_name FROM duckdb_views() WHERE NOT internal AND schema_name = 'main'"
        if differing := ROW_OF.keys() ^ {name for (name,) in register.execute(public).fetchall()}:
            raise SystemExit(f"{__file__}: ROW_OF and the register differ in {', '.join(sorted(differing))}.")
        for name, row in ROW_OF.items():
            columns = " ".join(column for column, *_ in register.execute(f"DESCRIBE {name}").fetchall())
            yield f"- `{name}` has a row for each {row}: `{columns}`"


def reference() -> str:
    """Return the page."""
    return TEXT.format(
        commands="\n".join(commands(typer.main.get_command(app))),
        parameters="\n".join(parameters()),
        views="\n".join(views()),
    )


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
