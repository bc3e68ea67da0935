"""The `taebench` command line. `main.py` lists the commands, and the other modules define them."""
