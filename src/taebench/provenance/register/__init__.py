"""The DuckDB register, which is filled from the records and judges the claims."""
