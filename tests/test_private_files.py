"""Which files a method reads, which of them are private, and that no copy or export takes those."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from support import git, write_sae
from toy import publish_all

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_text
from taebench.base.jobs.local import in_own_process
from taebench.base.opened_files import OpenedFiles, hub_downloads
from taebench.base.private_files import included_files, why_private
from taebench.base.user_code import run_file
from taebench.cli.writing import Kind, export
from taebench.methods.api import Access, Method
from taebench.pipeline.add_to_params import brought_in
from taebench.pipeline.evaluation.answering import answer
from taebench.pipeline.evaluation.summary import Summary
from taebench.pipeline.stage import Stage
from taebench.protocol.evaluator import Cell

IGNORED = "ignored by git"
REASONS = {
    "plain.txt": None,
    "data/public.csv": None,
    "to-plain.txt": None,
    ".env": "hidden",
    ".keys/aws.txt": "hidden",
    "to-env.txt": "hidden",
    "key.json": IGNORED,
    ":odd [name].json": IGNORED,
    "to-key.txt": IGNORED,
    "data/private.csv": IGNORED,
    "to-data/private.csv": IGNORED,
    "vendor/own.txt": IGNORED,
    "everywhere.pem": IGNORED,
}
LINKS = {"to-plain.txt": "plain.txt", "to-env.txt": ".env", "to-key.txt": "key.json", "to-data": "data"}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder that is no repository, with every kind of private file."""
    write_text(tmp_path / "config/git/ignore", "*.pem\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for name in ("main.py", *(own for own in REASONS if not own.startswith("to-"))):
        write_text(tmp_path / "desk" / name, "")
    write_text((desk := tmp_path / "desk") / ".gitignore", "*.json\n/vendor/\n")
    write_text(desk / "data/.gitignore", "*.csv\n!public.csv\n")
    git("init", cwd=desk / "vendor")
    for name, target in LINKS.items():
        (desk / name).symlink_to(target)
    return desk


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_file_is_private_if_it_or_its_target_is_hidden_or_ignored(desk, is_repository):
    if is_repository:
        git("init", cwd=desk)
    assert {name: why_private(Path(name), desk) for name in REASONS} == REASONS


def test_a_file_that_git_was_made_to_keep_is_not_private(desk):
    git("init", cwd=desk)
    git("add", "--force", "key.json", cwd=desk)
    assert why_private(Path("key.json"), desk) is None


def test_a_copy_takes_a_private_file_only_if_it_is_named(desk, tmp_path, capsys):
    write_text(tmp_path / "far.txt", "")
    (desk / "to-far.txt").symlink_to("../far.txt")
    files = [desk / name for name in ("main.py", "to-far.txt", *REASONS)]
    brought_in(tmp_path / "project", files, Path("own"), [desk / "key.json"])
    copies = {own.relative_to(tmp_path / "project/own") for own in tmp_path.glob("project/own/**/*.*")}
    assert set(map(str, copies)) == {"main.py", "plain.txt", "to-plain.txt", "data/public.csv", "key.json"}
    assert "Did not copy .env, which is hidden." in capsys.readouterr().out


def test_a_folder_that_is_included_stands_for_its_visible_files(desk):
    (desk / "data/key.txt").symlink_to("../.env")
    assert [own.name for own in included_files([desk / "data"])] == ["private.csv", "public.csv"]
    with pytest.raises(TaeBenchError, match="absent: is neither a file nor a folder"):
        included_files([desk / "absent"])


def files_read_by(code, project):
    def listen():
        os.chdir(project)
        opened = OpenedFiles(project, project)
        run_file(project / "mine.py")
        return opened.so_far()

    write_text(project / "mine.py", f"from pathlib import Path\nimport numpy as np\n{code}\n")
    return set(in_own_process(listen, RuntimeError("It died."))()) - {Path("mine.py")}


WAYS_TO_READ = {
    "w.txt": "open(FOLDER / 'w.txt').close()",
    "w.npy": "np.load(FOLDER / 'w.npy')",
    "w.pt": "import torch\ntorch.load(FOLDER / 'w.pt')",
    "w.csv": "import pandas\npandas.read_csv(f'{FOLDER}/w.csv')",
    "w.safetensors": "from safetensors.numpy import load_file\nload_file(FOLDER / 'w.safetensors')",
    "far_weights.py": "import sys\nsys.path.append(str(FOLDER))\nimport far_weights",
    "sae/cfg.json": "from taebench.methods import existing_sae as s\ns.load_dictionary(FOLDER / 'sae', 4)",
}


@pytest.mark.parametrize("place", [".weights", ".cache/torch", "plain", "project/work/mine"])
def test_weights_are_noticed_wherever_they_lie_and_however_they_are_read(tmp_path, place):
    write_sae((folder := tmp_path / place) / "sae", "sparsify", 8)
    for name in ("w.txt", "w.csv", "far_weights.py"):
        write_text(folder / name, "1\n")
    torch.save(torch.ones(2), folder / "w.pt")
    np.save(folder / "w.npy", np.ones(2))
    save_file({"w": np.ones(2)}, folder / "w.safetensors")
    found = files_read_by(
        "\n".join([f"FOLDER = Path({str(folder)!r})", *WAYS_TO_READ.values()]), tmp_path / "project"
    )
    wanted = {folder / name for name in (*WAYS_TO_READ, "sae/sae.safetensors")}
    assert {tmp_path / "project" / own for own in found} == wanted


def test_what_a_library_keeps_for_itself_is_no_file_of_the_methods(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write_text(tmp_path / ".netrc", "default login me\n")
    (tmp_path / ".netrc").chmod(0o600)
    code = """
import netrc, tempfile, zoneinfo
assert netrc.netrc().hosts
zoneinfo.ZoneInfo.no_cache("Europe/Paris")
with tempfile.NamedTemporaryFile(delete=False, dir=Path.home()) as scratch:
    open(scratch.name).close()
try:
    (made := Path.home() / "generated.txt").read_text()
except FileNotFoundError:
    made.write_text("As PyTorch does with the modules that it generates.")
"""
    assert files_read_by(code, tmp_path / "project") == set()


def test_a_model_from_the_hubs_cache_is_named_with_its_commit(tmp_path):
    cache, commit = tmp_path / ".cache/huggingface/hub", "5" * 40
    write_text(cache / "models--lab--tiny/refs/main", commit)
    write_text(cache / f"models--lab--tiny/snapshots/{commit}/config.json", "{}")
    code = f"""
from huggingface_hub import hf_hub_download
open(hf_hub_download("lab/tiny", "config.json", cache_dir={str(cache)!r}, local_files_only=True)).close()
"""
    assert hub_downloads(files_read_by(code, tmp_path / "project")) == [f"lab/tiny@{commit}"]


def test_a_name_counts_only_where_native_code_might_open_it(tmp_path):
    for name in ("native.h5", "unopened.txt", "script.txt"):
        write_text(tmp_path / name, "")
    code = """
WEIGHTS = "native.h5"
upload = lambda: open("unopened.txt")
if __name__ == "__main__":
    np.load("script.txt")
"""
    assert files_read_by(code, tmp_path) == {Path("native.h5")}


def test_an_errors_own_text_is_shown_but_not_stored(tmp_path, monkeypatch, bench, capsys):
    monkeypatch.chdir(tmp_path)
    write_text(Path("params.yaml"), json.dumps({"evaluation": {"seed": 0, "refit_draws": 1}}))
    method = Method(name="mine", access=Access(tasks=("I2",)), editor=lambda lab, factor: float("hunter2"))
    about = {"substrate": "toy", "rung": "L1", "details": {}}
    (folder,) = answer(
        Stage("study", "score", modules=[]), bench, about, [method], [Cell("I2", "vocabulary")], Path("work")
    )
    assert "raised ValueError at test_private_files.py, line" in (stored := Summary.load(folder).failure)
    assert "hunter2" not in stored and "hunter2" in capsys.readouterr().err


@pytest.mark.integration
def test_a_crate_names_a_private_input_and_does_not_copy_it(root):
    write_text(Path("texts/.gitignore"), "private.txt\n")
    stage = Stage("toy", "cohorts", modules=[])
    for name in ("texts/public.txt", "texts/private.txt", "texts/.env", "../far.txt"):
        write_text(Path(name), name)
        stage.reads(Path(name))
    write_text(stage.data / "items.txt", "items")
    stage.record()
    publish_all()
    export(Kind.CRATE, Path("crate"))
    assert [own.name for own in Path("crate/texts").iterdir()] == ["public.txt"]
    assert "texts/private.txt" in Path("crate/ro-crate-metadata.json").read_text()
