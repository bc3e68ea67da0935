"""dvc.yaml against an import graph that another tool builds."""

import ast

import grimp
import pytest
from support import ROOT

from taebench.pipeline.definition import SECTIONS, pipeline_text
from taebench.pipeline.study import module_of
from taebench.yaml_files import read_yaml

FILES = {
    profile: ROOT / ("" if profile == "default" else f"stages/{profile}") / "dvc.yaml" for profile in SECTIONS
}
# A stage has the same code in every profile.
STAGES = {
    name: stage.get("do", stage)
    for path in FILES.values()
    for name, stage in read_yaml(path)["stages"].items()
}


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("taebench", cache_dir=None)


def imported_by(name, graph):
    (script,) = (dep for dep in STAGES[name]["deps"] if dep.startswith("stages/"))
    assert script in STAGES[name]["cmd"].split()
    modules = {
        node.module
        for node in ast.parse((ROOT / script).read_text()).body
        if isinstance(node, ast.ImportFrom)
    }
    if name.startswith("decode-"):
        modules.add(f"taebench.methods.{STAGES[name]['cmd'].split()[-1]}")
    if name.startswith("study-"):
        modules.add(module_of(name.removeprefix("study-")))
    modules |= {upstream for module in modules for upstream in graph.find_upstream_modules(module)}
    return modules | {module.rsplit(".", depth)[0] for module in modules for depth in (1, 2, 3)}


def declared_by(name):
    sources = (dep for dep in STAGES[name]["deps"] if dep.startswith("src/") and dep.endswith(".py"))
    return {
        dep.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for dep in sources
    }


@pytest.mark.parametrize("profile", FILES)
def test_dvc_yaml_is_up_to_date(profile):
    assert FILES[profile].read_text() == pipeline_text(profile), "Run `make pipeline`."


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_declares_exactly_what_it_imports(graph, name):
    assert declared_by(name) == imported_by(name, graph)


def test_the_comparison_notices_a_new_import():
    graph = grimp.build_graph("taebench", cache_dir=None)
    graph.add_import(importer="taebench.methods.regression", imported="taebench.methods.das")
    assert imported_by("decode-ridge", graph) - declared_by("decode-ridge") == {"taebench.methods.das"}


def test_sql_and_templates_are_dependencies_too():
    assert "src/taebench/provenance/register.sql" in STAGES["register"]["deps"]
    assert "src/taebench/report/reports.j2" in STAGES["report"]["deps"]
