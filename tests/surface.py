"""What a program can rely on. `python tests/surface.py` prints it for the installed TAE-Bench."""

import inspect
import json
import re
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

import duckdb
import typer.main

import taebench
from taebench import api
from taebench.cli.commands import app

PACKAGE = Path(taebench.__file__).parent


def arguments(function):
    """Each as its name, with "*" in front if it is keyword-only, and "=" behind if it may be left out."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        "*" * (each.kind == each.KEYWORD_ONLY) + each.name + "=" * (each.default is not each.empty)
        for each in parameters
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def _names(module, names):
    found = {}
    for name in (name for name in names if not name.startswith("_")):
        value = getattr(module, name)
        is_ours = str(getattr(value, "__module__", "")).startswith("taebench") and callable(value)
        found[name] = " ".join(arguments(value)) if is_ours else ""
        for member, inner in vars(value).items() if is_ours and inspect.isclass(value) else ():
            if not member.startswith(("_", "model_")) and (
                inspect.isfunction(inner) or type(inner) is property
            ):
                found[f"{name}.{member}"] = " ".join(arguments(inner))
    return found


def modules():
    """The names in `taebench.api`, and those that the manual's examples import from elsewhere."""
    shown = {"taebench.api": set(api.__all__)}
    for page in PACKAGE.parents[1].glob("docs/*.md"):
        for module, names in re.findall(r"^ *from (taebench\S*) import (.+)", page.read_text(), re.M):
            shown.setdefault(module, set()).update(names.split(", "))
    return {module: _names(import_module(module), sorted(shown[module])) for module in sorted(shown)}


def commands(command=None, name="taebench"):
    """For each command, its arguments in order and then its flags, each with its default and its choices."""
    command = command or typer.main.get_command(app)
    own = {
        "/".join(each.opts + each.secondary_opts): {
            "required": each.required,
            "default": json.loads(json.dumps(each.default, default=str)),
            "choices": list(getattr(each.type_descriptor.validation_annotation, "_value2member_map_", ())),
        }
        for each in command.params
    }
    found = {name: own}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def views():
    (schema,) = PACKAGE.rglob("register.sql")
    with duckdb.connect() as register:
        register.execute(schema.read_text())
        names = register.execute(
            "SELECT view_name FROM duckdb_views() WHERE NOT internal AND schema_name = 'main'"
        ).fetchall()
        return {
            view: [f"{name} {kind}" for name, kind, *_ in register.execute(f"DESCRIBE {view}").fetchall()]
            for (view,) in sorted(names)
        }


def entry_points():
    return sorted(f"{point.group}: {point.name}" for point in distribution("taebench").entry_points)


if __name__ == "__main__":
    surface = {"modules": modules(), "commands": commands(), "views": views(), "entry_points": entry_points()}
    print(json.dumps(surface | {"events": api.EVENTS}, indent=1))
