"""Running the real nodes through every choice that the world has."""
