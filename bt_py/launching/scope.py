"""Gives a launch file arguments of its own.

Launch keeps all arguments in one table, and an include leaves its own there for the next one. It
has no record of who set what, so that is read from the stack while launch loads the file.
"""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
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
        self._earlier: list[tuple[Any, str]] = []
        """Each action that has run in the files around the include, in order, and its file."""
        unplaced: list[Any] = []
        for frame, _ in traceback.walk_stack(sys._getframe()):
            names = frame.f_locals
            if self._include is None and isinstance(names.get("self"), IncludeLaunchDescription):
                if "context" in names:
                    self._include = names["self"]
                    self._before = dict(names["context"].launch_configurations)
            elif "sub_entity" in names and "sub_entities" in names:
                actions = list(names["sub_entities"])
                unplaced[:0] = map(_unwrapped, actions[: actions.index(names["sub_entity"])])
                if isinstance(parent := _unwrapped(names["entity"]), IncludeLaunchDescription):
                    path = os.path.abspath(parent.launch_description_source.location)
                    self._earlier[:0], unplaced = [(each, path) for each in unplaced], []
        self._earlier[:0] = [(each, file) for each in unplaced]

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
            if table.pop(name, "") not in ("", value):
                dropped.append(name)
            if value is not None:
                table[name] = value
        note = f"{self._file.name} ignores {', '.join(dropped)}, as set by another include"
        return [LogInfo(msg=note)] if dropped else []

    def _meant_value(self, context: LaunchContext, name: str) -> Any:
        """Return the value that was meant for this file, or None."""
        present = context.launch_configurations.get(name)
        if self.was_given(context, name):
            return present
        typed = dict(word.split(":=", 1) for word in context.argv if ":=" in word)
        meant, is_overwritten = typed.get(name), False
        meant_in = str(self._file)
        for action, file in self._earlier:
            with _within(file, context):
                if isinstance(action, IncludeLaunchDescription):
                    if _ran(action, context):
                        is_overwritten |= _has_set(action, name, context, is_unset=meant is None)
                elif _sets(action, name, context, is_unset=meant is None) and _ran(action, context):
                    meant_in = file
                    if isinstance(action, SetLaunchConfiguration):
                        meant, is_overwritten = action.value, False
                    else:
                        meant = action.default_value or ""
        if meant is None:
            return None
        with _within(meant_in, context):
            return text_of(meant, context) if is_overwritten else present

    def _restore(self, context: LaunchContext) -> None:
        if self._include is not None and not is_on_command_line(self._file):
            context.launch_configurations.clear()
            context.launch_configurations.update(self._before)


def _names_given(include: Any, context: LaunchContext) -> list[str]:
    return [text_of(name, context) for name, _ in include.launch_arguments]


def _unwrapped(action: Any) -> Any:
    return getattr(action, "stands_for", action)  # see bt_navigator.launch.py


@contextmanager
def _within(file: str, context: LaunchContext) -> Iterator[None]:
    """Make `$(dirname)` and `$(filename)` mean that file."""
    context._push_locals()
    folder = os.path.dirname(file)
    context.extend_locals(
        {"current_launch_file_path": file, "current_launch_file_directory": folder}
    )
    try:
        yield
    finally:
        context._pop_locals()


def _ran(action: Any, context: LaunchContext) -> bool:
    return action.condition is None or bool(action.condition.evaluate(context))


def _sets(action: Any, name: str, context: LaunchContext, is_unset: bool) -> bool:
    if isinstance(action, SetLaunchConfiguration):
        return text_of(action.name, context) == name
    return is_unset and isinstance(action, DeclareLaunchArgument) and action.name == name


def _has_set(include: Any, name: str, context: LaunchContext, is_unset: bool) -> bool:
    """Tell whether an earlier include, or a file that it has included, can have set an argument."""
    if name in _names_given(include, context):
        return True
    description = include.launch_description_source.try_get_launch_description_without_context()
    return any(
        _has_set(action, name, context, is_unset)
        if isinstance(action, IncludeLaunchDescription)
        else _sets(action, name, context, is_unset)
        for action in (description.entities if description else ())
    )
