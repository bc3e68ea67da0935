"""What every family's section of params.yaml has."""

from pydantic import Field

from taebench.settings import Settings


class FamilySettings(Settings):
    # The compute that each of the family's methods declares, in processor seconds.
    compute_seconds: float = Field(gt=0)
