"""Parameters: what they are, how they are checked, and how a file of them is read."""
