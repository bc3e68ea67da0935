"""Evaluate methods on a substrate and a cohort, and write their run records. Start at `evaluate.py`."""
