"""Find out what this machine can run, and about how long it will take, for `taebench doctor`."""
