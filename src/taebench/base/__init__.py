"""Helpers for files, tables, YAML, git, seeds, errors and jobs. None of them knows about the benchmark."""
