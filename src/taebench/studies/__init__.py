"""One file for each question that is asked beyond the seven tasks."""
