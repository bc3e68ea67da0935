"""A program written against commit 37b6446 keeps working. Never rewrite the sample."""

import json
import runpy
from functools import reduce
from importlib import import_module
from importlib.metadata import distribution

import pytest
import surface
from support import EVALUATION, ROOT, evaluated

from taebench import api

RELEASED = json.loads((ROOT / "tests/samples/v1/surface.json").read_text())


def breaks(released, today):
    """Why a call that fitted the released arguments may not fit today's."""
    names = [name.strip("*=") for name in today]
    for place, argument in enumerate(released):
        if (name := argument.strip("*=")) not in names:
            yield f"{name} is gone"
        elif argument.endswith("=") and not today[names.index(name)].endswith("="):
            yield f"{name} must now be given"
        elif argument[0] != "*" and (names.index(name) != place or today[place][0] == "*"):
            yield f"{name} has another place"
    known = {name.strip("*=") for name in released}
    yield from (
        f"{name} is new and required" for name in today if name[-1] != "=" and name.strip("*") not in known
    )


@pytest.mark.parametrize(
    ("today", "broken"),
    [("a b= *c= *d=", False), ("a b= c=", False), ("a *c=", True), ("b= a *c=", True), ("a b *c=", True),
     ("a b= *c= *d", True), ("a *b= *c=", True)],
)  # fmt: skip
def test_a_changed_signature_is_noticed(today, broken):
    assert bool(list(breaks(["a", "b=", "*c="], today.split()))) == broken


def test_every_module_keeps_its_names_and_their_arguments():
    faults = []
    for module, names in RELEASED["modules"].items():
        for name, released in names.items():
            try:
                value = reduce(getattr, name.split("."), import_module(module))
            except (ImportError, AttributeError) as error:
                faults.append(f"{module}.{name}: {error}")
                continue
            today = surface.arguments(value) if released else []
            faults += [f"{module}.{name}: {fault}" for fault in breaks(released.split(), today)]
    assert not faults, "\n".join(faults)
    assert all(map(import_module, RELEASED["modules"]))


def test_the_api_keeps_its_names_and_the_order_of_events():
    assert {name.partition(".")[0] for name in RELEASED["modules"]["taebench.api"]} <= set(api.__all__)
    assert list(api.EVENTS) == RELEASED["events"]


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_arguments_flags_and_defaults(command):
    released, today = RELEASED["commands"][command], surface.commands()[command]
    positional = [name for name in released if name[0] != "-"]
    assert [name for name in today if name[0] != "-"][: len(positional)] == positional
    for name, was in released.items():
        assert today[name]["default"] == was["default"] and set(was["choices"]) <= set(today[name]["choices"])
    assert not [
        name for name in today if today[name]["required"] and not released.get(name, {}).get("required")
    ]


def test_every_view_keeps_its_columns_with_their_types_and_places():
    today = surface.views()
    assert {view: today[view][: len(columns)] for view, columns in RELEASED["views"].items()} == RELEASED[
        "views"
    ]


def test_the_entry_points_load():
    assert set(RELEASED["entry_points"]) <= set(surface.entry_points())
    assert all(callable(point.load()) for point in distribution("taebench").entry_points)
    assert import_module("taebench.pipeline.submitting").GROUP == "taebench.methods"


@pytest.mark.parametrize("script", RELEASED["stage_scripts"])
def test_a_stage_script_starts_its_stage(script, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [script])
    # Only the stage's own function can miss its first argument.
    with pytest.raises(TypeError, match=r"run\(\) missing .*'profile'"):
        runpy.run_path(ROOT / f"stages/{script}.py", run_name="__main__")


def test_the_released_tables_keep_their_shapes_and_an_old_path_is_the_same_module():
    from taebench.pipeline.catalogue import STUDIES

    from taebench.language.propositions import FACTORS
    from taebench.methods.access import TASKS
    from taebench.methods.built_in import FAMILIES

    assert FACTORS[:5] == ("order", "polarity", "tense", "number", "content")
    assert TASKS[:7] == ("R1", "R2", "C1", "C2", "I1", "I2", "A1")
    assert "penalties" in FAMILIES["ridge"].Settings.model_fields
    assert STUDIES["S03"] == ("bag_of_words", "natural")
    assert import_module("taebench.errors") is import_module("taebench.base.errors")
    assert not hasattr(import_module("taebench.provenance.records"), "unheard_of")


def test_the_released_way_to_evaluate_keeps_its_scopes(bench, tmp_path):
    from taebench.methods.nulls import nulls

    from taebench.protocol.evaluator import Scope, evaluate, try_methods

    (primary,) = evaluate(nulls(1)[:1], bench, EVALUATION, tmp_path, primary_only=True)
    (doubled,) = try_methods(nulls(1)[:1], bench, EVALUATION, tmp_path, Scope(("vocabulary",), (2.0,)))
    today = evaluated(nulls(1)[0], bench).rows["I2"].query("split == 'vocabulary'")
    assert set(primary.rows["I2"].dose) == {1} and set(doubled.rows["I2"].dose) == {2}
    assert set(primary.rows["I2"].item_id) == set(today.item_id)
