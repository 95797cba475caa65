"""Checkpoints: a run's position and blackboard in a file, so that it can go on after a restart."""

from bt_py.executor.checkpoints.saving import Checkpoints, SavedRun

__all__ = ["Checkpoints", "SavedRun"]
