"""A fingerprint ignores how code is written, and notices what it does."""

import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import commented

from taebench.base import fingerprints
from taebench.base.fingerprints import SUFFIXES, fingerprint
from taebench.base.source import PACKAGE

PYTHON = """\
from typing import Protocol
class Shown(Protocol):
    def show(self): ...
def label(value, digits=2, *names):
    if value > 1 and names:
        return f"{value:.{digits}f} of " f"{names[0]!r:>8}" "é"
    return None
"""
REWRITTEN = '''\
"""A module."""  # A comment.
from typing import (
    Protocol,
)


class Shown(Protocol):
\t"""A class."""

\tdef show(self):
\t\t\'\'\'A method.\'\'\'


def label(
    value, digits=0x2, *names
):
    if (value > 1) and names:  # type: ignore
        return f'{value:.{digits}f} of {names[0]!r:>8}\\xe9'
    return None
'''
SQL = "SELECT a - 1, '-- kept' FROM t WHERE b >= 2;"
TEMPLATE = "{% if shown %}\nA line.\n{% endif %}\n"


def of(text, suffix=".py"):
    return fingerprint(text.encode(), suffix)


@pytest.mark.parametrize(
    ("suffix", "first", "second"),
    [
        (".py", PYTHON, REWRITTEN),
        (".py", PYTHON, "\ufeff" + PYTHON.replace("\n", "\r\n")),
        (
            ".sql",
            SQL,
            "-- It's a query.\nSELECT a-1,\n  '-- kept' /* and\nmore */ FROM t WHERE b>=2; -- End.",
        ),
        (".j2", TEMPLATE, "{# A\nnote. #}\n" + TEMPLATE + "{# Another. #}\n"),
    ],
)
def test_comments_docstrings_and_formatting_are_ignored(suffix, first, second):
    assert of(first, suffix) == of(second, suffix)


@pytest.mark.parametrize(
    ("suffix", "text", "old", "new"),
    [
        (".py", PYTHON, "> 1", ">= 1"),
        (".py", PYTHON, "> 1", "> 1.0"),
        (".py", PYTHON, "> 1", "> True"),
        (".py", PYTHON, " of ", "  of "),
        (".py", PYTHON, "!r", ""),
        (".py", PYTHON, "digits=2", "digits='2'"),
        (".py", PYTHON, "    return None", "        return None"),
        (".py", "x = y[:1]", ":1", "1:"),
        (".py", "x = {**a, b: c}", "**a, b: c", "b: a, **c"),
        (".py", "def broken(:", ":", ": "),
        (".sql", SQL, "kept", "lost"),
        (".sql", SQL, "a - 1", "a + 1"),
        (".j2", TEMPLATE, "A line", "A  line"),
        (".txt", "# A sign.", "sign", "note"),
    ],
)
def test_a_change_in_what_it_does_is_noticed(suffix, text, old, new):
    assert old in text and of(text, suffix) != of(text.replace(old, new), suffix)


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=5)


@given(VALUES, VALUES)
def test_two_literals_share_a_fingerprint_only_if_they_are_the_same(first, second):
    assert (of(f"x = {first!r}") == of(f"x = {second!a}")) == (repr(first) == repr(second))


def sources():
    return sorted(path for path in PACKAGE.rglob("*") if path.suffix in SUFFIXES)


def test_a_comment_changes_the_fingerprint_of_no_source_file():
    assert len(sources()) > 200
    for path in sources():
        assert fingerprint(commented(path), path.suffix) == fingerprint(path.read_bytes(), path.suffix), path


def test_the_hash_itself_stays_as_records_store_it():
    assert of(PYTHON) == "83d5af19871fcd8608f05637d4247978d09c603d2cc9e00d4e0c1e29ad2c76dd"


@pytest.mark.integration
@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_other_pythons_give_the_same_fingerprints(version):
    python = shutil.which(f"python{version}")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(f"needs python{version} on PATH")
    texts = [PYTHON, REWRITTEN, *(path.read_text() for path in sources() if path.suffix == ".py")]
    program = (
        "import json, runpy, sys; own = runpy.run_path(sys.argv[1])['fingerprint'];"
        "print(*(own(text.encode(), '.py') for text in json.load(sys.stdin)))"
    )
    found = subprocess.check_output(
        [python, "-c", program, fingerprints.__file__], input=json.dumps(texts), text=True
    )
    assert found.split() == list(map(of, texts))
