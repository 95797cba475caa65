"""Gives a launch file arguments of its own.

Launch keeps all arguments in one table, and an include leaves its own there for the next one. It
has no record of who set what, so that is read from the stack while launch loads the file.
"""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    SetLaunchConfiguration,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions


def text_of(substitutions: Any, context: LaunchContext) -> str:
    """Return the text that a string or substitutions stand for."""
    return str(perform_substitutions(context, normalize_to_list_of_substitutions(substitutions)))


def is_on_command_line(file: Path) -> bool:
    """Tell whether `ros2 launch` was given this file of ours, by its package or by its path."""
    by_package = "bt_py" in sys.argv and file.name in sys.argv
    return by_package or os.path.realpath(file) in map(os.path.realpath, sys.argv)


class Scope:
    """One include of a launch file. Make it in `generate_launch_description`.

    The file takes the include's arguments, and what the files around it have set or declared.
    Afterwards all is as it was before the include.
    """

    def __init__(self, file: str) -> None:
        self._file = Path(file)
        self._include: Any = None
        self._before: dict[str, Any] = {}
        self._earlier: list[Any] = []
        """The actions that have run in the files around the include, in order."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            names = frame.f_locals
            if self._include is None and isinstance(names.get("self"), IncludeLaunchDescription):
                if "context" in names:
                    self._include = names["self"]
                    self._before = dict(names["context"].launch_configurations)
            elif "sub_entity" in names and "sub_entities" in names:
                actions = list(names["sub_entities"])
                self._earlier[:0] = actions[: actions.index(names["sub_entity"])]

    def describe(
        self, arguments: Mapping[str, tuple[Any, str]], start: Callable[[LaunchContext], list[Any]]
    ) -> LaunchDescription:
        """Return a description with these arguments, each a default and a text, and `start`."""
        return LaunchDescription(
            [
                OpaqueFunction(function=self.drop_leftovers, args=[arguments]),
                *(
                    DeclareLaunchArgument(name, default_value=default, description=about)
                    for name, (default, about) in arguments.items()
                ),
                OpaqueFunction(function=start),
                OpaqueFunction(function=self._restore),
            ]
        )

    def was_given(self, context: LaunchContext, name: str) -> bool:
        """Tell whether the include itself has this argument."""
        return self._include is None or name in _names_given(self._include, context)

    def drop_leftovers(self, context: LaunchContext, names: Iterable[str]) -> list[Any]:
        """Undo what other includes have left under these names, and say so."""
        table, dropped = context.launch_configurations, []
        for name in [name for name in names if name in self._before]:
            value = self._meant_value(context, name)
            if value is not None:
                table[name] = value
            elif table.pop(name, "") and name not in dropped:
                dropped.append(name)
        note = f"{self._file.name} ignores {', '.join(dropped)}, which it was not given"
        return [LogInfo(msg=note)] if dropped else []

    def _meant_value(self, context: LaunchContext, name: str) -> Any:
        """Return the value that was meant for this file, or None."""
        present = context.launch_configurations.get(name)
        if self.was_given(context, name):
            return present
        typed = dict(word.split(":=", 1) for word in context.argv if ":=" in word)
        meant, is_overwritten = typed.get(name), False
        for action in self._actions_that_ran(context):
            if isinstance(action, SetLaunchConfiguration):
                if text_of(action.name, context) == name:
                    meant, is_overwritten = action.value, False
            elif isinstance(action, DeclareLaunchArgument):
                if action.name == name and meant is None:
                    meant = action.default_value or ""
            elif isinstance(action, IncludeLaunchDescription):
                is_overwritten |= name in _names_given(action, context)
        if meant is None:
            return None
        return text_of(meant, context) if is_overwritten else present

    def _actions_that_ran(self, context: LaunchContext) -> Iterator[Any]:
        kinds = SetLaunchConfiguration | DeclareLaunchArgument | IncludeLaunchDescription
        for action in self._earlier:
            action = getattr(action, "stands_for", action)  # see bt_navigator.launch.py
            if isinstance(action, kinds) and (
                action.condition is None or action.condition.evaluate(context)
            ):
                yield action

    def _restore(self, context: LaunchContext) -> None:
        if self._include is not None and not is_on_command_line(self._file):
            context.launch_configurations.clear()
            context.launch_configurations.update(self._before)


def _names_given(include: Any, context: LaunchContext) -> list[str]:
    return [text_of(name, context) for name, _ in include.launch_arguments]
