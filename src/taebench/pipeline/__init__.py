"""The DVC stages."""
