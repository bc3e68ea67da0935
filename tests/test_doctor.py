import pytest

from taebench.pipeline.doctor import gpu_finding, import_error, native_findings, outlooks, version_findings

SOUND = dict.fromkeys(("torch", "torchaudio", "torch for fairseq2"), "2.9.1") | {
    **dict.fromkeys(("fairseq2", "fairseq2n"), "0.8.1"),
    "sonar-space": "0.5.0",
    "soundfile": "0.13",
}


def blocked(findings, memory=32):
    return {o["name"] for o in outlooks(findings, 100, memory) if o["kind"] == "profile" and o["blocked_by"]}


@pytest.mark.parametrize(
    ("changes", "mend"),
    [
        ({"torch": "2.13.0", "torchaudio": "2.13.0"}, "pip install torch==2.9.1 torchaudio==2.9.1"),
        ({"torchaudio": "2.11.0"}, "pip install torchaudio==2.9.1"),
        ({"torchaudio": None}, "pip install torchaudio==2.9.1"),
        ({"fairseq2": None}, "pip install '.[sonar]'"),
    ],
)
def test_a_mismatch_is_named_with_its_remedy_and_blocks_only_what_needs_it(changes, mend):
    findings = list(version_findings({name: found for name, found in (SOUND | changes).items() if found}))
    (fault,) = (finding for finding in findings if finding.state == "fault")
    assert mend in fault.mend and blocked(findings) == {"full", "final", "sonar"}


def test_a_gpu_with_too_little_memory_blocks_only_sonar():
    assert blocked([gpu_finding(7.5)]) == {"sonar"} and blocked([gpu_finding(40)]) == set()


def test_a_sound_machine_is_held_back_only_by_its_memory():
    findings = [*version_findings(SOUND), *native_findings("")]
    assert blocked(findings) == set() and blocked(findings, memory=6) == {"full", "sonar"}


def test_a_library_that_fails_or_crashes_is_a_finding():
    (finding,) = native_findings(import_error("raise OSError('fairseq2 requires libsndfile.')"))
    assert (finding.name, finding.state) == ("libsndfile", "fault") and "apt install" in finding.mend
    assert import_error("import os; os._exit(9)") == "exit status 9" and import_error("pass") == ""


def test_a_faster_machine_takes_less_time():
    slow, fast = (next(outlooks([], gflops, 32))["minutes"] for gflops in (50, 500))
    assert slow > 2 * fast > 0
