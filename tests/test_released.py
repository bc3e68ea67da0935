"""A program that follows the manual of commit 15f525d keeps working. Never rewrite the sample."""

import json
from functools import reduce
from importlib import import_module
from importlib.metadata import distribution

import pytest
import surface
from support import ROOT

from taebench import api

RELEASED = json.loads((ROOT / "tests/samples/v2/surface.json").read_text())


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


def test_every_name_that_the_manual_shows_keeps_its_arguments():
    faults = []
    for module, names in RELEASED["modules"].items():
        for name, released in names.items():
            value = reduce(getattr, name.split("."), import_module(module))
            today = surface.arguments(value) if released else []
            faults += [f"{module}.{name}: {fault}" for fault in breaks(released.split(), today)]
    # The changelog has this break: a factor is in the one language.
    assert faults == ["taebench.language.factor.Factor: languages is gone"]


def test_the_api_keeps_its_names_and_the_order_of_events():
    assert {name.partition(".")[0] for name in RELEASED["modules"]["taebench.api"]} <= set(api.__all__)
    assert list(api.EVENTS) == RELEASED["events"]


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_arguments_flags_and_defaults(command):
    released, today = RELEASED["commands"][command], surface.commands()[command]
    positional = [name for name in released if name[0] != "-"]
    assert [name for name in today if name[0] != "-"][: len(positional)] == positional
    for name, was in released.items():
        # The changelog has this break: the language is always the wide one.
        if name == "--language":
            was = {"default": "wide", "choices": []}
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
