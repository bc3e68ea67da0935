"""Copy what is published with the repository, such as weights, to a package that was installed from it."""

import json
import shutil
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from pydantic import Field

from taebench.base.errors import TaeBenchError
from taebench.base.settings import Settings

_CHECKOUT = Path(__file__).parents[3]


class Upstream(Settings):
    """Where TAE-Bench's repository is. It may be empty, `{}`."""

    # A clone of TAE-Bench, or its git URL. By default, this is where the package was installed from.
    source: str | None = Field(None, min_length=1)
    # The commit, branch or tag to take from a git URL.
    revision: str | None = Field(None, min_length=1)

    def located(self, remedy: str) -> "Upstream":
        """Return these settings with a `source`, or raise an error that ends with `remedy`."""
        if self.source:
            return self
        if (_CHECKOUT / "weights").is_dir():
            return Upstream(source=str(_CHECKOUT))
        # Installers note a package's origin in this file, unless it came from an index.
        origin = json.loads(distribution("taebench").read_text("direct_url.json") or "{}")
        if origin.keys() & {"vcs_info", "dir_info"}:
            url = urlparse(origin["url"])
            source = url2pathname(url.path) if url.scheme == "file" else origin["url"]
            return Upstream(source=source, revision=origin.get("vcs_info", {}).get("commit_id"))
        raise TaeBenchError(
            "This TAE-Bench was not installed from a clone or a git URL, so it cannot tell where the "
            f"published files are. {remedy}"
        )

    def copy_folder(self, folder: Path, target: Path) -> None:
        """Copy a folder of the repository to `target`, which must be new."""
        from dvc.api import DVCFileSystem
        from dvc.exceptions import DvcException

        source = str(self.source)
        try:
            if Path(source).is_dir() and not self.revision:
                shutil.copytree(source / folder, target)
            else:
                DVCFileSystem(source, rev=self.revision).get(folder.as_posix(), str(target), recursive=True)
        except (OSError, DvcException) as error:
            fault = f"TAE-Bench could not get {folder} from {source}: {error.__cause__ or error}"
            remedy = "\nIf that is a shallow clone, run `git fetch --unshallow` in it." * bool(self.revision)
            raise TaeBenchError(fault + remedy) from None
