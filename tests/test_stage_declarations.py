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
from taebench.base.source import BOOKKEEPING, module_name, source_files
from taebench.base.yaml_files import read_yaml
from taebench.language.factors import FACTORS
from taebench.methods.table import FAMILIES
from taebench.pipeline.definition import PROFILES, STUDY, pipeline, pipeline_text
from taebench.pipeline.smoke import override
from taebench.pipeline.stages import check
from taebench.pipeline.stages.list_code import KEEP_THE_BOOKS, modules_by_list
from taebench.pipeline.starter.pin import pin_package
from taebench.protocol.tasks import TASKS
from taebench.studies.table import STUDIES
from taebench.substrates.loading import KINDS

FILES = {
    profile: ROOT / ("" if profile == "default" else f"stages/{profile}") / "dvc.yaml" for profile in PROFILES
}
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


def parameters_of(profile):
    return read_yaml(FILES[profile].with_name("params.yaml"))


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


@pytest.mark.parametrize("profile", FILES)
def test_dvc_yaml_is_up_to_date_and_each_stage_depends_on_one_list(profile):
    assert FILES[profile].read_text() == pipeline_text(profile, parameters_of(profile)), (
        "Run `make pipeline`."
    )
    for name, stage in read_yaml(FILES[profile])["stages"].items():
        body = stage.get("do", stage)
        (script,) = (word for word in body["cmd"].split() if word.startswith("stages/"))
        assert f'launch("{Path(script).stem}")' in (ROOT / script).read_text()
        if name not in ("watch", "code"):
            (listed,) = (Path(dep).stem for dep in body["deps"] if "/code/data/" in dep)
            assert (
                LISTS[listed.replace("${item}", "ridge")][0]
                == f"taebench.pipeline.stages.{Path(script).stem}"
            )
            assert not [dep for dep in body["deps"] if dep.endswith(".py") or dep.startswith("src")]


def test_a_stage_declares_exactly_what_it_imports(imports):
    assert {name: declared_by(name) for name in LISTS} == {name: imported_by(name, imports) for name in LISTS}


def test_the_comparison_notices_a_new_import(imports):
    (graph := imports.copy()).add_edge("taebench.methods.parts.regression", "taebench.methods.controls")
    assert "taebench.methods.controls" in imported_by("decode-ridge", graph) - declared_by("decode-ridge")


def test_sql_and_templates_are_dependencies_too():
    assert "src/taebench/provenance/register/register.sql" in source_files(*LISTS["register"])
    assert "src/taebench/report/reports.j2" in source_files(*LISTS["report"])


def test_weights_outlive_changes_to_evaluation_and_decodes_outlive_changes_to_intervals():
    later = ("taebench.protocol", "taebench.methods", "taebench.cli", "taebench.language.certifier")
    for name in ("corpus", "natural_text", *(kind.stage.replace("-", "_") for kind in KINDS.values())):
        assert not [module for module in declared_by(name) if module.startswith(later)], name
    assert "taebench.protocol.uncertainty" in declared_by("score") - declared_by("decode-das")


def test_no_module_imports_itself_by_any_route(imports):
    assert nx.is_directed_acyclic_graph(imports), nx.find_cycle(imports)


@pytest.mark.parametrize("shell", ["sh", "bash", "tcsh"])
def test_a_stages_command_starts_in_any_shell(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell} on PATH")
    for profile, program in (("default", ".venv/bin/python"), (STUDY, ".taebench/taebench-stage")):
        write_text(tmp_path / program, '#!/bin/sh\necho "$MALLOC_MMAP_THRESHOLD_ $2"\n')
        (tmp_path / program).chmod(0o755)
        line = pipeline(profile, parameters_of("default"))["stages"]["check"]["cmd"].replace(
            "${profile}", "own"
        )
        shown = subprocess.check_output(
            [shutil.which(shell), "-c", line], cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}
        )
        assert shown == b"33554432 own\n"


@pytest.mark.parametrize(("pinned", "mend"), [(False, "make pipeline"), (True, "taebench repro")])
def test_a_family_without_its_section_is_refused_before_any_work(tmp_path, monkeypatch, pinned, mend):
    for name in ["dvc.yaml", "params.yaml"]:
        shutil.copy(ROOT / name, tmp_path)
    if pinned:
        pin_package(tmp_path)
    monkeypatch.chdir(tmp_path)
    check.run("default")
    override(tmp_path / "params.yaml", {"methods": {"probes": None}, "positive_controls": []})
    with pytest.raises(TaeBenchError, match=rf"^params.yaml: has no methods.probes, .*{mend}"):
        check.run("default")
