"""Keeps a paused terminal, a full pipe or a slow disk from holding up code that prints or logs."""
