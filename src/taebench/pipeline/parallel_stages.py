"""Work out which of a pipeline's stages must run, and which can run side by side."""

from contextlib import chdir
from pathlib import Path

import networkx as nx

from taebench.base.yaml_files import lookup, read_yaml
from taebench.pipeline.starter.pin import is_outdated
from taebench.pipeline.watching import write_todays_hashes

# These need no substrate of the profile.
_ON_THEIR_OWN = ("calibrate", "sensitivity", "audit", "study-authored")
# A wave lists how the names of its stages begin. A substrate's stages in the first wave form a chain, and
# those in a later one are independent of each other. The corpus joins them if nothing trains on it.
_WAVES = (
    ("train-", "encode@", "certify@", "decode-", "positive-", *_ON_THEIR_OWN),
    # Studies read what the replicates certify, so in one wave they would all share a lane.
    ("replicate@", "edit-natural@"),
    ("score@", "study-", "compare@", "second-tries@", "corpus"),
)
# These take from minutes to an hour, so each goes to whichever core is free next.
_LONG = ("replicate@", "edit-natural@", "compare@", "second-tries@")
# A lane is a list of stages to run in order. The lanes of one step touch none of each other's files.
Lane = list[str]


def _graph_and_status(root: Path, pipeline: str) -> tuple["nx.DiGraph[str]", set[str]]:
    from dvc.repo import Repo

    graph: nx.DiGraph[str] = nx.DiGraph()
    params = Path(pipeline).with_name("params.yaml")
    # DVC's status does not run the stage `watch`, so this does its work, if there is a run to compare with.
    if (root / "work" / str(lookup(read_yaml(root / params), "profile"))).is_dir():
        with chdir(root):
            write_todays_hashes(params)
    with Repo(str(root)) as repo:
        changed = {name.rpartition("dvc.yaml:")[2] for name in repo.status([str(root / pipeline)])}
        changed.discard("watch")
        changed |= {"code"} if is_outdated(root) else set()
        own = {s: s.name for s in repo.index.graph if Path(s.path).samefile(root / pipeline)}
        graph.add_nodes_from(own.values())
        graph.add_edges_from((own[b], own[a]) for a, b in repo.index.graph.subgraph(own).edges)
    return graph, changed


def stage_graph(root: Path, pipeline: str) -> "nx.DiGraph[str]":
    """Return the graph of the stages in the dvc.yaml `pipeline`, or an empty one if all are up to date.

    Edges lead from a stage to those that need it.
    """
    graph, changed = _graph_and_status(root, pipeline)
    return graph if changed else nx.DiGraph()


def planned(root: Path, pipeline: str) -> dict[str, bool]:
    """Return the stages that a run may start, in order, each with whether it is out of date itself."""
    graph, changed = _graph_and_status(root, pipeline)
    changed &= set(graph)
    later = {name for own in changed for name in nx.descendants(graph, own)}
    return {
        name: name in changed
        for name in nx.lexicographical_topological_sort(graph)
        if name in changed | later
    }


def steps(graph: "nx.DiGraph[str]", jobs: int) -> list[list[Lane]]:
    """Divide the stages into steps, each a list of lanes that can run side by side.

    Each step waits for the one before. Short, independent stages share `jobs` lanes. The stages that come
    after the last wave are left out.
    """
    order = list(nx.lexicographical_topological_sort(graph))
    found: list[list[Lane]] = []
    planned: set[str] = set()
    for beginnings in _WAVES:
        wave = {name for name in graph if name.startswith(beginnings)} - planned
        needed = {earlier for name in wave for earlier in nx.ancestors(graph, name)} - wave - planned
        # A stage between two of the wave's must stay between them.
        wave |= {name for name in needed if nx.ancestors(graph, name) & wave}
        parts = nx.weakly_connected_components(graph.subgraph(wave))
        chains = sorted((sorted(part, key=order.index) for part in parts), key=lambda c: (-len(c), c))
        lanes = [chain for chain in chains if len(chain) > 1]
        lanes += [[name] for name in graph if name.startswith(_LONG) and [name] in chains]
        # Each lane pays for starting DVC, so short stages share lanes.
        short = [chain[0] for chain in chains if chain not in lanes]
        lanes += [short[start::jobs] for start in range(jobs)]
        found += [[sorted(needed - wave, key=order.index)], lanes]
        planned |= needed | wave
    return [lanes for step in found if (lanes := [lane for lane in step if lane])]
