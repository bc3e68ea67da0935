"""Run records: their format, how they are published, and whether they are stale."""
