"""Interpretation methods, a file a family, with their nulls and references."""
