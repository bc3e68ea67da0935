"""Stages that run side by side must not need each other."""

from threading import Barrier

from hypothesis import given
from hypothesis import strategies as st

from taebench.pipeline.parallel_stages import run_side_by_side


@st.composite
def pipelines(draw):
    names = [f"stage-{number}" for number in range(draw(st.integers(1, 14)))]
    return {
        name: draw(st.sets(st.sampled_from(names[:at]))) if at else set() for at, name in enumerate(names)
    }


@given(pipelines(), st.integers(2, 4))
def test_a_stage_runs_once_and_after_all_that_it_needs(needs, jobs):
    done = []

    def run(stages):
        assert all(needs[name] <= set(done) for name in stages)
        done.extend(stages)
        return 0

    assert run_side_by_side(needs, jobs, run) == 0 and sorted(done) == sorted(needs)


def test_two_stages_that_are_ready_run_at_once():
    both = Barrier(2, timeout=30)
    assert run_side_by_side({"a": set(), "b": set()}, 2, lambda stages: 0 * both.wait()) == 0


def test_nothing_starts_after_a_failure():
    started = []
    assert run_side_by_side({"a": set(), "b": {"a"}}, 2, lambda stages: started.extend(stages) or 3) == 3
    assert started == ["a"]
