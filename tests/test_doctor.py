import pytest

from taebench.pipeline.doctor import Machine, fairseq2_finding, gpu_finding, import_error, outlooks


def blocked(findings, memory=32):
    found = outlooks(findings, Machine(100, memory, 2))
    return {o["name"] for o in found if o["kind"] == "profile" and o["blocked_by"]}


@pytest.mark.parametrize(
    ("statement", "found", "mend"),
    [
        ("import sonar_of_nobody", "No module named", "pip install '.[sonar]'"),
        ("raise RuntimeError('fairseq2 needs PyTorch 2.9.1')", "needs PyTorch", "pip install '.[sonar]'"),
        ("import os; os._exit(9)", "exit status 9", "pip install '.[sonar]'"),
        ("raise OSError('fairseq2 requires libsndfile.')", "libsndfile", "apt install"),
    ],
)
def test_a_library_that_fails_or_crashes_is_named_with_its_remedy_and_blocks_nothing(statement, found, mend):
    finding = fairseq2_finding(import_error(statement))
    assert finding.state == "optional" and found in finding.found and mend in finding.mend
    assert blocked([finding]) == set()


def test_a_gpu_with_too_little_memory_blocks_only_sonar():
    assert blocked([gpu_finding(7.5)]) == {"sonar"} and blocked([gpu_finding(40)]) == set()


def test_a_sound_machine_is_held_back_only_by_its_memory():
    assert import_error("pass") == ""
    assert blocked([]) == set() and blocked([], memory=6) == {"full", "sonar"}


@pytest.mark.parametrize(
    ("memory", "cores", "gpu", "stages", "workers", "needed"),
    [
        (16, 2, None, 1, 1, 16),
        (24, 16, None, 1, 2, 23),
        (64, 16, None, 2, 3, 60),
        (128, 16, 80, 1, 16, 31),
        (20, 16, 24, 1, 5, 20),
    ],
)
def test_sonars_memory_counts_every_stage_and_worker_that_runs_at_once(
    memory, cores, gpu, stages, workers, needed
):
    (found,) = (o for o in outlooks([], Machine(100, memory, cores, gpu), jobs=2) if o["name"] == "sonar")
    assert (found["stages"], found["workers"], found["memory_gb"]) == (stages, workers, needed)


def test_a_faster_machine_takes_less_time():
    slow, fast = (next(outlooks([], Machine(gflops, 32, 2)))["minutes"] for gflops in (50, 500))
    assert slow > 2 * fast > 0
