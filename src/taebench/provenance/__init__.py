"""Run records, MLflow, the register and verification. Knows nothing of autoencoders."""
