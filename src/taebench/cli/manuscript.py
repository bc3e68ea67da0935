"""This command lives in `writing`."""

from taebench.cli.writing import audit  # noqa: F401
