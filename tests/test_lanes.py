"""Stages that run side by side must not need each other."""

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from taebench.pipeline.parallel_stages import steps

KINDS = [
    "corpus",
    "train-organism@",
    "encode@",
    "decode-ridge@",
    "replicate@",
    "registered",
    "compare@",
    "study-",
    "report",
]


@st.composite
def pipelines(draw):
    kinds = sorted(draw(st.lists(st.sampled_from(KINDS), min_size=2, max_size=14)), key=KINDS.index)
    names = [f"{kind}{number}" for number, kind in enumerate(kinds)]
    pairs = [(first, second) for place, first in enumerate(names) for second in names[place + 1 :]]
    graph = nx.DiGraph(draw(st.lists(st.sampled_from(pairs), max_size=20)))
    graph.add_nodes_from(names)
    return graph


@given(pipelines(), st.integers(2, 4))
def test_a_stage_runs_once_and_after_all_that_it_needs(graph, jobs):
    done = []
    for lanes in steps(graph, jobs):
        for lane in lanes:
            assert all(nx.ancestors(graph, name) <= {*done, *lane[:place]} for place, name in enumerate(lane))
        done += [name for lane in lanes for name in lane]
    assert len(done) == len(set(done))
    assert {name for name in graph if "@" in name} <= set(done)


def test_each_substrate_has_a_lane():
    lanes = [[f"train-organism@{name}", f"encode@{name}"] for name in "ab"]
    graph = nx.DiGraph([*lanes, *(("corpus", lane[0]) for lane in lanes)])
    assert steps(graph, 2) == [[["corpus"]], lanes]


def test_long_stages_start_first_and_share_no_lane():
    graph = nx.DiGraph()
    graph.add_nodes_from(["score@a", "score@b", "score@c", "compare@z", "compare@y", "compare@x"])
    long = [["compare@z"], ["compare@y"], ["compare@x"]]
    assert steps(graph, 2) == [[*long, ["score@a", "score@c"], ["score@b"]]]


def test_replicates_do_not_share_a_lane_with_the_studies_that_read_them():
    replicates, studies = ["replicate@a", "replicate@b"], ["study-B1", "study-B3"]
    graph = nx.DiGraph([(first, second) for first in replicates for second in studies])
    assert steps(graph, 2) == [[[name] for name in wave] for wave in (replicates, studies)]
