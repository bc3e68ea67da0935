"""Each fault of `planted_faults.py`, planted in a copy of the source, makes its test fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from planted_faults import FAULTS
from support import ROOT

PACKAGE = ROOT / "src/taebench"


@pytest.fixture
def copy(tmp_path):
    """A copy of the package. It is removed at once, since pytest would keep one for each fault."""
    yield Path(shutil.copytree(PACKAGE, tmp_path / "src/taebench"))
    shutil.rmtree(tmp_path / "src")


def run_on(copy, *tests):
    """Run tests on a copy of the package. Returns the exit status, the failures' messages, and the output."""
    scratch = copy.parents[1]
    options = ["--exitfirst", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={scratch / 'temporary'}"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, f"--junitxml={scratch / 'report.xml'}", *tests],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(copy.parent), "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    output = (done.stdout + done.stderr)[-3000:]
    assert done.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), output
    # An error in collection or in a fixture is an <error>, and so is not among them.
    failures = ElementTree.parse(scratch / "report.xml").iter("failure")
    return done.returncode, [failure.get("message") for failure in failures], output


def test_every_faults_code_is_found_once_and_its_test_exists():
    for file, code, fault, test in FAULTS:
        source = (PACKAGE / file).read_text()
        assert source.count(code) == 1 and code != fault, (file, code)
        if file.endswith(".py"):
            compile(source.replace(code, fault), file, "exec")
        path, name = test.partition("[")[0].split("::")
        assert f"\ndef {name}(" in (ROOT / path).read_text(), test


@pytest.mark.planted
def test_the_tests_pass_on_a_copy_without_a_fault(copy):
    status, _, output = run_on(copy, *sorted({test for *_, test in FAULTS}))
    assert status == pytest.ExitCode.OK, output


@pytest.mark.planted
@pytest.mark.parametrize(("file", "code", "fault", "test"), FAULTS, ids=[": ".join(r[:2]) for r in FAULTS])
def test_a_planted_fault_fails_its_test(copy, file, code, fault, test):
    (copy / file).write_text((PACKAGE / file).read_text().replace(code, fault))
    _, failures, output = run_on(copy, test)
    assert failures, f"{test} did not fail with `{fault}` in place of `{code}`.\n{output}"
    assert not failures[0].startswith(("ImportError", "ModuleNotFoundError", "NameError")), output
