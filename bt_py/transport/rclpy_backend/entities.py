"""Finds out what each tree's nodes make on the rclpy node, so that it can go with that tree.

Whatever appears on the node belongs to the tree that last asked for the node or was last ticked,
unless the transport has made it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.action import ActionClient, ActionServer
from rclpy.duration import Duration
from rclpy.lifecycle import LifecyclePublisher
from rclpy.time_source import TimeSource

# rclpy has no public list of these. The last is the only one before Iron.
_CALLBACK_LISTS = (
    "_pre_set_parameters_callbacks",
    "_on_set_parameters_callbacks",
    "_post_set_parameters_callbacks",
    "_parameters_callbacks",
)
Things = dict[int, tuple[str, Any]]
"""Things on a node by their `id`, each with its kind."""


class EntityTracker:
    """Knows which of a node's things are accounted for."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self.holder: TreeEntities | None = None
        self._known: Things = {}

    def things(self) -> Things:
        """List what is on the node now."""
        node = self.node
        kinds = {
            "publisher": node.publishers,
            "subscription": (each for each in node.subscriptions if not _is_the_clocks(each)),
            "timer": node.timers,
            "client": node.clients,
            "service": node.services,
            "guard_condition": node.guards,
            "action": (w for w in node.waitables if isinstance(w, ActionServer | ActionClient)),
        }
        kinds |= {name: vars(node).get(name, ()) for name in _CALLBACK_LISTS}
        return {id(each): (kind, each) for kind, group in kinds.items() for each in group}

    def hand_to(self, loan: TreeEntities | None) -> None:
        """Put what is new down to the present holder, and what comes next to this one."""
        if loan is not self.holder:
            present = self.things()
            if self.holder is not None:
                new = {key: each for key, each in present.items() if key not in self._known}
                kept = {key: each for key, each in self.holder.things.items() if key in present}
                self.holder.things = kept | new
            self.holder, self._known = loan, present

    @contextmanager
    def for_ourselves(self) -> Iterator[None]:
        """Keep what a block makes out of every loan."""
        holder = self.holder
        self.hand_to(None)
        try:
            yield
        finally:
            self.hand_to(holder)


class TreeEntities:
    """A NodeLoan."""

    def __init__(self, ledger: EntityTracker) -> None:
        self.things: Things = {}
        self._ledger = ledger
        self._has_ended = False

    def take_up(self) -> None:
        if not self._has_ended:  # a halted thread may still ask for the node
            self._ledger.hand_to(self)

    def end(self) -> None:
        if self._ledger.holder is self:
            self._ledger.hand_to(None)
        self._has_ended = True
        for key, (kind, thing) in self._still_there().items():
            is_sending = kind == "client" or (kind == "publisher" and not _is_delivered(thing))
            if not is_sending:
                self._destroy(key)

    def delivered(self) -> bool:
        things = self._still_there().values()
        return all(_is_delivered(thing) for kind, thing in things if kind == "publisher")

    def close(self) -> None:
        for key in self._still_there():
            self._destroy(key)

    def _still_there(self) -> Things:
        """Leave out what a node has destroyed by itself."""
        present = self._ledger.things()
        return {key: each for key, each in self.things.items() if key in present}

    def _destroy(self, key: int) -> None:
        node, (kind, thing) = self._ledger.node, self.things.pop(key)
        if kind in _CALLBACK_LISTS:
            callbacks = vars(node)[kind]
            callbacks[:] = [each for each in callbacks if each is not thing]
        elif kind == "action":
            thing.destroy()
        elif isinstance(thing, LifecyclePublisher):
            node.destroy_lifecycle_publisher(thing)
        else:
            getattr(node, f"destroy_{kind}")(thing)


def _is_the_clocks(subscription: Any) -> bool:
    """Tell whether rclpy has made it, as it does when `use_sim_time` is set."""
    return isinstance(getattr(subscription.callback, "__self__", None), TimeSource)


def _is_delivered(publisher: Any) -> bool:
    return bool(publisher.wait_for_all_acked(Duration(seconds=0)))
