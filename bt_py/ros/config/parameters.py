"""Keeps a node's Settings in step with its ROS parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.ros.config.settings import Settings

_FROM_LAUNCH = "from_launch."


class Parameters:
    """`settings` is always valid: a bad parameter is refused and changes nothing."""

    def __init__(self, settings: Settings, given: Mapping[str, Any]) -> None:
        # A launch file cannot otherwise outrank a parameter file that somebody else passes on.
        first = {name: value for name, value in given.items() if name.startswith(_FROM_LAUNCH)}
        given = {name: value for name, value in given.items() if name not in first}
        given |= {name.removeprefix(_FROM_LAUNCH): value for name, value in first.items()}
        self.settings = settings
        self.configured = False
        """While it is set, only the live parameters can change."""
        self.listeners: list[Callable[[list[str]], None]] = []
        """Each hears the names that have changed."""
        self._declared = settings.declarations()
        self.foreign = {name: given[name] for name in settings.load(given)}
        """What the node was given that is not ours. It may be a plugin's."""
        for name in self.foreign:
            settings.refuse_near_miss(name)
        self.values = {name: value for name, value in given.items() if name not in self.foreign}
        """The parameters that the node declares."""
        self.values |= {name: getattr(settings, name) for name in self._declared}

    def about(self, name: str) -> str:
        """Return a parameter's description."""
        return self._declared[name]["about"] if name in self._declared else ""

    def check(self, name: str, value: Any, declared: bool) -> None:
        """Raise TreeError unless a parameter may be set so. A value of None deletes it."""
        is_feed = name.startswith(("topics.", "rules.")) and name not in self.foreign
        ours = name in self._declared or name.startswith("blackboard.") or is_feed
        if not ours and not declared:
            self.settings.refuse_near_miss(name)
            raise TreeError(f"unknown parameter '{name}'")
        if (
            is_feed
            or name == "guardian"
            or (name.startswith("missions.") and name not in self.foreign)
        ):
            raise TreeError(f"'{name}' is read only when the node starts")
        if name in self._declared and self.configured and not self._declared[name]["live"]:
            raise TreeError(f"'{name}' can change only while the node is unconfigured")
        if ours and value is None:
            raise TreeError(f"'{name}' cannot be deleted")
        if ours:
            trial = replace(self.settings, blackboard=dict(self.settings.blackboard))
            trial.load({name: value})

    def apply(self, changes: Mapping[str, Any]) -> None:
        """Take values that have passed `check`."""
        self.settings.load({name: changes[name] for name in changes if name not in self.foreign})
        self.values.update(changes)
        for listener in self.listeners:
            listener(list(changes))
