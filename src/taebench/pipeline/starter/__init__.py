"""The files and the repository that `taebench init` puts in a new project."""
