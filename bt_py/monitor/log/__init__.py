"""Tells what happened in a run, and why, in lines for a log."""
