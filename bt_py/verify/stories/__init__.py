"""Runs that break a rule: replaying them on the real tree, and telling them."""
