"""What it takes to open the things that earlier releases stored."""
