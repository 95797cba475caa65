"""The process that runs trees: its loop, missions, checkpoints, guardian and log."""
