"""TAE-Bench: interpretability methods on text autoencoders, scored against the decoder."""
