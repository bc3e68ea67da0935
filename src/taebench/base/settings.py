"""The base of every section of params.yaml. A section's model lives beside the code that reads it."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """A section of params.yaml: immutable and strictly typed, with no unknown keys, NaN or infinity."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)
