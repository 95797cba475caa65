"""From XML files to the description of a tree."""
