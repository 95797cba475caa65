"""A node's state, declared on its class. Resetting, saving and restoring all follow from that."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar, cast

T = TypeVar("T")


class Until(IntEnum):
    """How long a state lasts before it gets its initial value again. Each outlasts those above."""

    FINISHED = 0
    """Until the node gives any result but RUNNING."""
    IDLE = 1
    """The same, or longer under a parent that keeps it finished, such as PipelineSequence."""
    HALTED = 2
    """Until the node is halted while it runs, or the whole tree is."""
    NEVER = 3


class Codec(NamedTuple):
    """Converts a value to the form in which it is saved, and back. Each is given the node too."""

    save: Callable[[Any, Any], Any]
    load: Callable[[Any, Any], Any]


AS_IT_IS = Codec(lambda _, value: value, lambda _, saved: saved)
MOMENT = Codec(
    lambda node, then: None if then is None else round(node.context.clock.now() - then, 9),
    lambda node, ago: None if ago is None else node.context.clock.now() - ago,
)
"""For a time on the tree's clock, or None. It is saved as the seconds since then."""
STAMP = Codec(
    lambda node, seen: 1 if seen > 0 and seen == node.entry.version else min(seen, 0),
    lambda node, saved: node.entry.version if saved == 1 else saved,
)
"""For a `stamp()` of the node's `entry`. It is saved as whether that is still current."""


class Declaration(NamedTuple):
    """One attribute that holds state."""

    initial: Any
    until: Until
    codec: Codec


def State(initial: T, *, until: Until = Until.FINISHED, saved_as: Codec = AS_IT_IS) -> T:  # noqa: N802
    """Declare an attribute as part of a node's state: `count = State(0)`.

    All nodes share the initial value, so it must be one that cannot change.
    """
    try:
        hash(initial)
    except TypeError:
        problem = f"State({initial!r}) would be shared by all nodes of the class"
        raise TypeError(f"{problem}; start with None, a tuple or a frozenset") from None
    return cast("T", Declaration(initial, until, saved_as))
