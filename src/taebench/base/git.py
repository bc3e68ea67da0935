"""Read from a project's git repository."""

import io
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from taebench.base.errors import TaeBenchError


def _output(arguments: Iterable[str], cwd: Path, given: bytes | None = None) -> bytes | None:
    if not shutil.which("git"):
        return None
    # Without this option, a killed `git status` can leave the index locked.
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=cwd, input=given, capture_output=True, check=False)
    return done.stdout if done.returncode == 0 else None


def git(*arguments: str, cwd: Path = Path()) -> str | None:
    """Run git and return its output, or None if it fails."""
    return None if (output := _output(arguments, cwd)) is None else output.decode()


def is_ignored(path: Path) -> bool:
    """Return whether git ignores a file or folder. Outside a repository, the ignore files still count."""
    if not shutil.which("git"):
        raise TaeBenchError(
            f"{path}: git is not installed, so nothing can tell whether this file is private."
        )

    def ask(*options: str) -> subprocess.CompletedProcess[str]:
        command = ["git", *options, "check-ignore", "--quiet", f"./{path.name}"]
        return subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=False)

    if (done := ask()).returncode > 1:
        with TemporaryDirectory() as stand_in:
            git("init", "--bare", stand_in)
            done = ask(f"--git-dir={stand_in}", f"--work-tree={path.anchor}")
    if done.returncode > 1:
        raise TaeBenchError(f"{path}: git cannot tell whether this file is ignored. {done.stderr.strip()}")
    return done.returncode == 0


def commit_of(root: Path, revision: str) -> str | None:
    """Return the full ID of a commit, or None if the repository at `root` does not have it."""
    found = git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", cwd=root)
    return found and found.strip()


def files_at(root: Path, revision: str, paths: Iterable[str]) -> dict[str, bytes] | None:
    """Return the content at a commit of each file at or under `paths`, or None if that commit is not here."""
    if not (commit := commit_of(root, revision)):
        return None
    listed = git("--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *paths, cwd=root) or ""
    entries = (line.split(maxsplit=3) for line in listed.split("\0") if line)
    blobs = {name: blob for _, kind, blob, name in entries if kind == "blob"}
    # Each answer is a line that ends in the size, then the content, then a line break.
    answers = io.BytesIO(_output(["cat-file", "--batch"], root, "\n".join(blobs.values()).encode()) or b"")
    return {name: answers.read(int(answers.readline().split()[-1]) + 1)[:-1] for name in blobs}


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    """Write what `files_at` returned into a scratch folder."""
    for name, content in files.items():
        if ".." not in Path(name).parts:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
