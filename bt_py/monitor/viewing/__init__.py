"""The web server, and what it can show besides a live tree."""
