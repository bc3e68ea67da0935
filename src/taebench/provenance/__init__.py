"""Run records, claims, the register, MLflow and verification. Nothing here knows about autoencoders."""
