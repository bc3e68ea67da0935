"""Each task asks a method for its answers, and returns the judges that will score them."""
