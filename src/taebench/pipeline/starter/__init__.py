"""What `taebench init` puts in a new study."""
