"""The `taebench` command."""
