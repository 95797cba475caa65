"""Keeps a paused terminal or a full pipe from holding up any code that prints."""
