"""One file for each stage script. Each has a function `run`, which takes the script's arguments."""
