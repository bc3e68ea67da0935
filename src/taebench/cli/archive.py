"""This command lives in `writing`."""

from taebench.cli.writing import import_files  # noqa: F401
