"""Each stage's list of code, against an import graph that another tool builds."""

import shutil
import subprocess
from pathlib import Path

import grimp
import networkx as nx
import pytest
from support import ROOT

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_text
from taebench.base.roots import profiles_in
from taebench.base.source import BOOKKEEPING, module_name, source_files
from taebench.base.yaml_files import read_yaml
from taebench.language.factors import FACTORS
from taebench.methods.table import FAMILIES
from taebench.pipeline.code_lists import KEEP_THE_BOOKS, modules_by_list
from taebench.pipeline.definition import pipeline
from taebench.pipeline.plan import Plan
from taebench.pipeline.renewing import renew_pipeline
from taebench.pipeline.smoke import override
from taebench.pipeline.stages import check
from taebench.protocol.tasks import TASKS
from taebench.studies.table import STUDIES
from taebench.substrates.loading import KINDS

PROFILES = profiles_in(ROOT)
LISTS = modules_by_list()
TABLES = {
    "taebench.language.factors": FACTORS,
    "taebench.protocol.tasks": TASKS,
    "taebench.methods.access": TASKS,
    "taebench.methods.table": FAMILIES,
    "taebench.studies.table": STUDIES,
    "taebench.substrates.loading": KINDS,
}


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("taebench", cache_dir=None, exclude_type_checking_imports=True)
    found = nx.DiGraph()
    found.add_nodes_from(graph.modules)
    found.add_edges_from(
        (own, other) for own in graph.modules for other in graph.find_modules_directly_imported_by(own)
    )
    return found


def left_out(name):
    return () if name in KEEP_THE_BOOKS else BOOKKEEPING


def imported_by(name, imports):
    graph = imports.copy()
    graph.add_edges_from((own, own.rpartition(".")[0]) for own in imports if "." in own)
    for holder, table in TABLES.items():
        members = set(map(table.module_of, table))
        if table.whole or members.isdisjoint(LISTS[name]):
            graph.add_edges_from((holder, member) for member in members)
    skipped = tuple(f"taebench.{part}." for part in left_out(name))
    graph.remove_nodes_from([own for own in imports if f"{own}.".startswith(skipped)])
    return {own for start in LISTS[name] for own in (start, *nx.descendants(graph, start))}


def declared_by(name):
    return set(map(module_name, source_files(*LISTS[name], left_out=left_out(name))))


@pytest.mark.parametrize("profile", PROFILES)
def test_dvc_yaml_is_up_to_date_and_each_stage_depends_on_one_list(profile):
    stages = read_yaml(ROOT / (plan := Plan(profile, ROOT)).params.with_name("dvc.yaml"))["stages"]
    assert stages == pipeline(plan, True)["stages"], "Run `make pipeline`."
    for name in stages.keys() - {"watch"}:
        body = stages[name].get("do", stages[name])
        script = body["cmd"].partition("taebench-stage ")[2].split()[0]
        (listed,) = (Path(dep).stem for dep in body["deps"] if "/code/" in dep)
        assert LISTS[listed.replace("${item.family}", "ridge")][0] == f"taebench.pipeline.stages.{script}"
        assert not [dep for dep in body["deps"] if dep.endswith(".py") or dep.startswith("src")]


def test_a_stage_declares_exactly_what_it_imports(imports):
    assert {name: declared_by(name) for name in LISTS} == {name: imported_by(name, imports) for name in LISTS}


def test_the_comparison_notices_a_new_import(imports):
    (graph := imports.copy()).add_edge("taebench.methods.parts.algebra", "taebench.methods.controls")
    assert "taebench.methods.controls" in imported_by("evaluate-ridge", graph) - declared_by("evaluate-ridge")


def test_sql_and_templates_are_dependencies_too():
    assert "src/taebench/provenance/register/register.sql" in source_files(*LISTS["register"])
    for name in ("reports.j2", "evidence_page.css.j2", "evidence_page.js.j2"):
        assert f"src/taebench/report/{name}" in source_files(*LISTS["report"])


def test_weights_outlive_changes_to_evaluation_and_decodes_outlive_changes_to_intervals():
    later = ("taebench.protocol", "taebench.methods", "taebench.cli", "taebench.language.certifier")
    for name in ("corpus", "natural_text", *(f"train-{name}" for name in KINDS)):
        assert not [module for module in declared_by(name) if module.startswith(later)], name
    assert "taebench.protocol.uncertainty" in declared_by("score") - declared_by("evaluate-das")


def test_no_module_imports_itself_by_any_route(imports):
    assert nx.is_directed_acyclic_graph(imports), nx.find_cycle(imports)


@pytest.mark.parametrize("shell", ["sh", "bash", "tcsh"])
def test_a_stages_command_starts_in_any_shell(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell} on PATH")
    for is_checkout, program in ((True, ".venv/bin/taebench-stage"), (False, ".taebench/taebench-stage")):
        write_text(tmp_path / program, '#!/bin/sh\necho "$MALLOC_MMAP_THRESHOLD_ $2"\n')
        (tmp_path / program).chmod(0o755)
        line = pipeline(Plan("default", ROOT), is_checkout)["stages"]["check"]["cmd"].replace(
            "${profile}", "own"
        )
        shown = subprocess.check_output(
            [shutil.which(shell), "-c", line], cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}
        )
        assert shown == b"33554432 own\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    override(tmp_path / "params.yaml", {"contract": None})
    monkeypatch.chdir(tmp_path)
    renew_pipeline(tmp_path, "default")
    return tmp_path


def test_choosing_methods_needs_no_other_stages(project):
    override(project / "params.yaml", {"methods": {"effects": None}, "evaluation": {"tasks": ["I2"]}})
    before = (project / "dvc.yaml").read_text()
    check.run("default")
    assert (project / "dvc.yaml").read_text() == before


def test_a_new_section_gets_its_stages_and_the_users_own_stay(project):
    own = (
        (project / "dvc.yaml").read_text().replace("stages:\n", "stages:\n  # Mine.\n  own: {cmd: echo}\n", 1)
    )
    write_text(project / "dvc.yaml", own.replace("  corpus:\n", "  corpus:\n    frozen: true\n"))
    check.run("default")
    override(
        project / "params.yaml",
        {"replicates": {"substrates": [], "run": {"methods": ["ridge"]}}, "studies": ["B2"]},
    )
    with pytest.raises(TaeBenchError, match="Run the same command again"):
        check.run("default")
    stages = read_yaml(project / "dvc.yaml")["stages"]
    assert {"own", "replicate", "study-B2"} <= set(stages) and "study-B1" not in stages
    assert "# Mine." in (project / "dvc.yaml").read_text() and len(list(project.glob("work/replaced/*"))) == 1
    check.run("default")
