"""The keys that a mission's goal writes, as far as they are known before a goal comes."""

from __future__ import annotations

from collections.abc import Collection

from bt_py.core.errors import TreeError
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.transport.interface import ActionType
from bt_py.transport.rclpy_backend.types import action_type


def installed_type(name: str) -> ActionType | None:
    """Return an action type, or None if it is not installed."""
    try:
        return action_type(name)
    except (ValueError, ImportError):
        return None


def refuse_read_only_keys(keys: Collection[str], settings: ExecutorSettings, origin: str) -> None:
    """Raise TreeError if a goal would write a key that a topic or a file fills."""
    for key in keys:
        if key in settings.topics:
            raise TreeError(f"{origin} '{key}' names a key that is fed by a topic (topics.{key})")
        if key in settings.data_files:
            raise TreeError(f"{origin} '{key}' names a key that has a file's data (data.{key})")


def inputs_of(settings: ExecutorSettings, name: str, kind: ActionType | None) -> list[str] | None:
    """Return the keys that a mission's goals write, or None if they may be any."""
    if kind is None or settings.missions[name].is_execute_tree:
        return None
    refuse_read_only_keys(kind.goal.fields, settings, f"mission '{name}': the goal's field")
    return list(kind.goal.fields)
