"""Text autoencoders: authored codes, trained organisms and pretrained encoders."""
