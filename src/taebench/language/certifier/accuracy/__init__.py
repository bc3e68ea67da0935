"""How often the certifier is right, measured against labelled sentences."""
