"""Interpretation methods, with their nulls and references. Each method family has one file."""
