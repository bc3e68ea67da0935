"""What this machine can run, and about how long it will take."""
