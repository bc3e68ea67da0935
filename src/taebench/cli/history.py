"""This command lives in `writing`."""

from taebench.cli.writing import diff  # noqa: F401
