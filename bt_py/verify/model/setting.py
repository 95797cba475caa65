"""What a proof starts from."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Blackboard
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import Enums
from bt_py.core.model import NOTHING


class Topic(NamedTuple):
    """A feed. `kind` is bool, int, float or str, where the type of its value is known."""

    name: str
    max_age: float
    if_stale: Any = MISSING
    kind: type | None = None
    is_unsigned: bool = False


class Inputs(Enum):
    """Which keys a goal may write, if its fields are not known."""

    NONE = auto()
    UNSET = auto()
    """Those that have no first value."""
    ANY = auto()


class Setting(NamedTuple):
    """The surroundings in which a tree runs."""

    topics: Mapping[str, Topic] = NOTHING
    values: Mapping[str, Any] = NOTHING
    """The blackboard's first values."""
    inputs: Collection[str] = ()
    """Keys that start with any value, such as a mission's."""
    other_inputs: Inputs = Inputs.NONE
    enums: Enums = NOTHING
    robot_classes: tuple[type, ...] = ()
    """The classes whose answers come from ROS. No proof runs them, or their subclasses."""
    repeats: bool = False
    """Whether a tree that has finished is ticked again."""
    reset_keys: Collection[str] | None = None
    """If the blackboard is kept from one run to the next: the only keys that are emptied."""

    def make_blackboard(self, feeds: Mapping[str, Feed]) -> Blackboard:
        """Make a main blackboard with these feeds and the first values."""
        board = Blackboard(feeds)
        board.update({key: copy.copy(value) for key, value in self.values.items()})
        return board
