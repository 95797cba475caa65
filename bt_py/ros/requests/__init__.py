"""Sending goals and calls, and following each goal to its end."""
