"""The keys that a mission's goal writes, as far as they are known before a goal comes."""

from __future__ import annotations

from collections.abc import Collection

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.loader.checks.tree_checks import MainTree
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


def main_trees(settings: ExecutorSettings, only: str | None = None) -> list[MainTree]:
    """Return the missions' fixed trees and clean-ups, or just those with the ID `only`."""
    trees = [
        MainTree(mission.tree, blackboard_for(settings, name))
        for name, mission in settings.missions.items()
        if not mission.is_execute_tree
    ]
    for name in filter(None, (mission.clean_up for mission in settings.missions.values())):
        trees.append(MainTree(name, board := settings.make_blackboard()))
        board.inputs = None
    return [each for each in trees if only in (None, each[0])]


def blackboard_for(settings: ExecutorSettings, name: str) -> Blackboard:
    """Return the blackboard to check a mission's tree with. It needs no ROS."""
    blackboard = settings.make_blackboard()
    blackboard.inputs = inputs_of(settings, name, installed_type(settings.missions[name].type))
    return blackboard
