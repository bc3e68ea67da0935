"""The one way from a substrate, a cohort, methods and cells to run records. Start at `evaluate.py`."""
