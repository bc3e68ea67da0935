"""Some of the built-in methods, by name."""

from pydantic import Field

from taebench.settings import Settings


class MethodNames(Settings):
    # In the order in which they start, so the slowest should come first.
    methods: list[str] = Field(min_length=1)
