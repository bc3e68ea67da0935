"""The substrate kind that copies the checkpoint which another profile trains under the same name."""

import shutil

from pydantic import Field

from taebench.base.settings import Settings
from taebench.substrates.kind import Kind, Materials


class BorrowedSettings(Settings):
    """An entry under `borrowed` in params.yaml, which names the profile that trains the checkpoint."""

    profile: str = Field(pattern=r"^[a-z][a-z0-9-]*$")


def _copy(given: Materials) -> None:
    shutil.copytree(given.other, given.folder, dirs_exist_ok=True)


KIND = Kind(
    name="borrowed",
    stage="borrow",
    settings=BorrowedSettings,
    make=_copy,
    needs=("other_profile",),
    position=7,
)
