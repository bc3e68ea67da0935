"""The DVC pipeline: its definition, its stages, and the code that sets up and runs a project."""
