"""MLflow, as a mirror of the published records."""
