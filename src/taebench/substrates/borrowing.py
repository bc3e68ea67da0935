"""A checkpoint that another profile trains, under the same name."""

from pydantic import Field

from taebench.settings import Settings


class BorrowedSettings(Settings):
    profile: str = Field(pattern=r"^[a-z][a-z0-9-]*$")
