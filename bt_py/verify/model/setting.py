"""What a proof starts from."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from bt_py.core.data.blackboard import MISSING, Blackboard, Data
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import Enums
from bt_py.core.engine.node import Node
from bt_py.core.model import NOTHING


class Bare(Node):
    """Has a node's place in a tree, and none of its code."""

    child_count = (0, None)


class Topic(NamedTuple):
    """A feed. `kind` is bool, int, float or str, where the type of its value is known."""

    name: str
    max_age: float
    if_stale: Any = MISSING
    kind: type | None = None
    bounds: tuple[int, int] | None = None
    """The least and the most that an integer type can hold."""
    fall_back: bool = False
    events: bool = False
    chosen_by: tuple[str, ...] = ()
    field: str = ""
    select: str = ""
    select_in: str = ""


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
    data: Mapping[str, Any] = NOTHING
    """The contents of data files. A proof takes any, since an edit applies without a reload."""
    kept: Collection[str] = ()
    """Keys that start with what an earlier run has left in them."""
    is_clean_up: bool = False
    """Whether every key does."""
    listed: Mapping[str, Sequence[Any]] = NOTHING
    """For some of the inputs, all the values that they can have."""
    enums: Enums = NOTHING
    robot_classes: tuple[type, ...] = ()
    """The classes whose answers come from ROS. No proof runs them, or their subclasses."""
    repeats: bool = False
    """Whether a tree that has finished is ticked again."""
    reset_keys: Collection[str] | None = None
    """If the blackboard is kept from one run to the next: the only keys that are emptied."""

    def make_blackboard(self, feeds: Mapping[str, Feed]) -> Blackboard:
        """Make a main blackboard with these feeds and the first values."""
        data = {key: Data(key, value, "", {}) for key, value in self.data.items()}
        board = Blackboard({**feeds, **data})
        board.update({key: copy.copy(value) for key, value in self.values.items()})
        return board
