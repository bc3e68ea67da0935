"""The studies. Each is a file here that assigns `STUDY`, and `table.py` finds them."""
