"""Make a folder a git and DVC project, with what it holds as the first commit."""

import shutil
import subprocess
from pathlib import Path

from taebench.base.errors import TaeBenchError
from taebench.base.files import write_text
from taebench.base.git import git

# These stand in for `dvc init`, which reports to DVC's makers before it can be told not to.
_DVC_FILES = {
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n/invalid-dvc.lock\n",
}
_NOBODY = {"user.name": "TAE-Bench", "user.email": "taebench@example.invalid"}


def start_repository(folder: Path, message: str) -> None:
    """Set up git and DVC in `folder`, and commit all of its files with `message`."""
    if not shutil.which("git"):
        raise TaeBenchError("git is not installed, and DVC needs it.")
    for name, text in _DVC_FILES.items():
        write_text(folder / name, text)
    settings = {key: (git("config", key, cwd=folder) or own).strip() for key, own in _NOBODY.items()}
    options = [
        word for pair in (settings | {"commit.gpgsign": "false"}).items() for word in ("-c", "=".join(pair))
    ]
    for command in (["init"], ["add", "."], [*options, "commit", "--no-verify", "--message", message]):
        done = subprocess.run(["git", *command], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise TaeBenchError(f"git failed in {folder}: {done.stderr.strip()}")
