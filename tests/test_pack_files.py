"""A pack as a file: it says what it holds, and after any damage it opens whole or is refused by name."""

import io
from functools import cache
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA, ZIP_STORED, ZipFile, ZipInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from taebench.base.errors import TaeBenchError
from taebench.cli.packs import print_contents
from taebench.provenance.records.packs import open_pack

(SAMPLE,) = (ROOT / "tests/samples/packs-v1").glob("*.zip")
with ZipFile(SAMPLE) as _sample:
    FILES = {name: _sample.read(name) for name in _sample.namelist()}
COMPRESSIONS = [ZIP_STORED, ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA]


@cache
def zipped(compression):
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, own in FILES.items():
            archive.writestr(ZipInfo(name), own, compression)
    return content.getvalue()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("post") / "sent.zip"


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_damaged_member_is_named(path, compression):
    content, name = bytearray(zipped(compression)), "rows/organism-64/I2.parquet"
    start = ZipFile(io.BytesIO(content)).getinfo(name).header_offset + 200
    content[start : start + 50] = bytes(range(50))
    path.write_bytes(content)
    with pytest.raises(TaeBenchError, match=f"sent.zip, {name}: damaged"), open_pack(path):
        pass


def test_bytes_that_are_lost_in_the_middle_are_counted(path):
    path.write_bytes(zipped(ZIP_DEFLATED)[:9000] + zipped(ZIP_DEFLATED)[9700:])
    with pytest.raises(TaeBenchError, match=r"sent\.zip: damaged.* lacks 700 of its bytes"), open_pack(path):
        pass


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(COMPRESSIONS), st.randoms(use_true_random=True), st.binary(max_size=8), st.booleans())
def test_a_pack_that_is_damaged_anywhere_opens_whole_or_is_named(path, compression, rng, noise, in_directory):
    whole = zipped(compression)
    start = rng.randrange(whole.index(b"PK\x01\x02") * in_directory, len(whole))
    path.write_bytes(whole[:start] + noise + whole[start + rng.choice([len(noise), 0, 1, 900]) :])
    try:
        with open_pack(path) as pack:
            assert {name: (pack.folder / name).read_bytes() for name in FILES} == FILES
    except TaeBenchError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("version", "listed"),
    [
        (1, "  methods/my_ridge/sizes.py (14 bytes)\n"),
        (2, "names:\n  .env\n  keys/login.json\nIt lacks these downloads"),
    ],
)
def test_the_sample_of_each_version_says_what_it_holds_and_lacks(capsys, version, listed):
    print_contents(next((ROOT / f"tests/samples/packs-v{version}").glob("*.zip")))
    assert listed in capsys.readouterr().out
