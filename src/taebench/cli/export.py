"""This command lives in `writing`."""

from taebench.cli.writing import Kind, export  # noqa: F401
