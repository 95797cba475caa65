"""What a tree does with data, and what stands in for the world outside it."""
