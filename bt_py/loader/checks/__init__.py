"""What can be found wrong with a tree without running it."""
