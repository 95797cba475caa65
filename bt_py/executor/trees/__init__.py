"""From tree files to runs: reading, checking and building, and the checks of later edits."""
