"""Keeps a node's Settings in step with its ROS parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

from bt_py.core.errors import TreeError
from bt_py.ros.config.settings import Settings

_FROM_LAUNCH = "from_launch."


@dataclass(eq=False)
class ParameterUse:
    """One tree node's use of a parameter of its own. `convert` raises ValueError."""

    name: str
    default: Any
    convert: Callable[[Any], Any]
    about: str


class KeyAccess(Protocol):
    """What stands behind the parameters `live.<key>`, which are never declared or stored."""

    def read(self, key: str) -> Any:
        """Return a value that a parameter can have, or None."""

    def write(self, key: str, value: Any) -> None:
        """Set a key, or raise TreeError."""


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
        self.check_key: Callable[[str, Any], None] = lambda key, value: None
        """Raises TreeError if the trees cannot use this value of a blackboard key."""
        self.declare: Callable[[str], bool] = lambda name: False
        """Puts one of `values` on the ROS node, and tells whether it was not there yet."""
        self.undeclare: Callable[[str], None] = lambda name: None
        self.live_keys: KeyAccess | None = None
        self.claims: dict[str, list[ParameterUse]] = {}
        self._to_undeclare: set[str] = set()
        self._declared = settings.declarations()
        self.foreign = settings.foreign | {name: given[name] for name in settings.load(given)}
        """What the node was given that is not ours. It may be a plugin's."""
        for name in self.foreign.keys() & given.keys():
            settings.refuse_near_miss(name)
        self.values = {name: value for name, value in given.items() if name not in self.foreign}
        """The parameters that the node declares."""
        self.values |= {name: getattr(settings, name) for name in self._declared}

    def about(self, name: str) -> str:
        """Return a parameter's description."""
        if name in self.claims:
            return self.claims[name][0].about
        return self._declared[name]["about"] if name in self._declared else ""

    def is_live_key(self, name: str) -> bool:
        """Tell whether `live_keys` answers for a name. A plugin's own parameter comes first."""
        is_taken = name in self.values or name in self.foreign
        return self.live_keys is not None and name.partition(".")[0] == "live" and not is_taken

    def claim(self, claim: ParameterUse) -> None:
        """Declare a tree node's parameter, unless another node has. A value that was set stays."""
        name, others = claim.name, self.claims.get(claim.name, [])
        if name in self._declared or name.partition(".")[0] in vars(self.settings):
            raise TreeError(f"the parameter '{name}' is bt_py's own; choose another name")
        if others and others[0].default != claim.default:
            defaults = f"{others[0].default!r} and {claim.default!r}"
            raise TreeError(f"the parameter '{name}' is declared with two defaults, {defaults}")
        value = self.values.get(name, self.foreign.get(name, claim.default))
        _check_claim(claim, value)
        self.claims[name], self.values[name] = [*others, claim], value
        try:
            if not others and self.declare(name):
                self._to_undeclare.add(name)
        except BaseException:
            del self.claims[name], self.values[name]
            raise

    def give_up(self, claim: ParameterUse) -> None:
        """End a claim. The last one takes the parameter off the ROS node."""
        name = claim.name
        self.claims[name].remove(claim)
        if not self.claims[name]:
            del self.claims[name]
            if self.values[name] == claim.default and name not in self.foreign:
                del self.values[name]
            if name in self._to_undeclare:
                self._to_undeclare.remove(name)
                self.undeclare(name)

    def check(self, name: str, value: Any, declared: bool) -> None:
        """Raise TreeError unless a parameter may be set so. A value of None deletes it."""
        is_feed = name.startswith(("topics.", "rules.", "data.")) and name not in self.foreign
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
        if (ours or name in self.claims) and value is None:
            raise TreeError(f"'{name}' cannot be deleted")
        if ours:
            trial = replace(self.settings, blackboard=dict(self.settings.blackboard))
            trial.load({name: value})
        if name.startswith("blackboard."):
            self.check_key(name.partition(".")[2], value)
        for claim in self.claims.get(name, ()):
            _check_claim(claim, value)

    def apply(self, changes: Mapping[str, Any]) -> None:
        """Take values that have passed `check`."""
        self.settings.load({name: changes[name] for name in changes if name not in self.foreign})
        self.values.update(changes)
        for listener in self.listeners:
            listener(list(changes))


def _check_claim(claim: ParameterUse, value: Any) -> None:
    try:
        claim.convert(value)
    except ValueError as error:
        raise TreeError(f"parameter '{claim.name}': {error}") from None
