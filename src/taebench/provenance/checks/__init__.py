"""What `taebench verify` checks."""
