"""The rules of a robot: watching them while a tree runs, and proving them before it does."""
