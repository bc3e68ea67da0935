"""Each stage's list of code, against an import graph that another tool builds."""

from pathlib import Path

import grimp
import pytest
from support import ROOT

from taebench.base.source import source_hashes
from taebench.base.yaml_files import read_yaml
from taebench.pipeline.definition import SECTIONS, pipeline_text
from taebench.pipeline.stages.list_code import modules_by_list
from taebench.pipeline.stages.study import module_of

FILES = {
    profile: ROOT / ("" if profile == "default" else f"stages/{profile}") / "dvc.yaml" for profile in SECTIONS
}
STAGES = {
    (name, body["deps"][-1]): body
    for path in FILES.values()
    for name, stage in read_yaml(path)["stages"].items()
    if name != "code" and (body := stage.get("do", stage))
}


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("taebench", cache_dir=None)


def imported_by(name, script, graph):
    command = STAGES[name, script]["cmd"].split()
    assert script in command and f'launch("{Path(script).stem}")' in (ROOT / script).read_text()
    modules = {f"taebench.pipeline.{Path(script).stem}"}
    if name.startswith("decode-"):
        modules.add(f"taebench.methods.{command[-1]}")
    if name.startswith("study-"):
        modules.add(module_of(name.removeprefix("study-")))
    modules |= {upstream for module in modules for upstream in graph.find_upstream_modules(module)}
    return modules | {module.rsplit(".", depth)[0] for module in modules for depth in (1, 2, 3)}


def listed_for(name, script):
    (listed,) = (Path(dep).stem for dep in STAGES[name, script]["deps"] if "/code/data/" in dep)
    return source_hashes(*modules_by_list()[listed])


def declared_by(name, script):
    return {
        path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for path in listed_for(name, script)
        if path.endswith(".py")
    }


@pytest.mark.parametrize("profile", FILES)
def test_dvc_yaml_is_up_to_date(profile):
    assert FILES[profile].read_text() == pipeline_text(profile), "Run `make pipeline`."


@pytest.mark.parametrize(("name", "script"), STAGES)
def test_a_stage_declares_exactly_what_it_imports(graph, name, script):
    assert declared_by(name, script) == imported_by(name, script, graph)


def test_the_comparison_notices_a_new_import():
    graph, stage = grimp.build_graph("taebench", cache_dir=None), ("decode-ridge", "stages/decode.py")
    graph.add_import(importer="taebench.methods.regression", imported="taebench.methods.das")
    assert imported_by(*stage, graph) - declared_by(*stage) == {"taebench.methods.das"}


def test_sql_and_templates_are_dependencies_too():
    assert "src/taebench/provenance/register.sql" in listed_for("register", "stages/register.py")
    assert "src/taebench/report/reports.j2" in listed_for("report", "stages/report.py")
