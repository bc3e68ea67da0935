"""The manuscript's claims, and the author's archived result files."""
