"""Recordings on the disk: writing them, telling them from other files, and listing them."""
