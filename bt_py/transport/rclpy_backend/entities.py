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
Entities = dict[int, tuple[str, Any]]
"""Entities on a node by their `id`, each with its kind."""


class EntityTracker:
    """Knows which of a node's entities are accounted for."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self.owner: TreeEntities | None = None
        self._known: Entities = {}

    def entities(self) -> Entities:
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

    def set_owner(self, owner: TreeEntities | None) -> None:
        """Give the entities made so far to the present owner, and new ones to this one."""
        if owner is not self.owner:
            present = self.entities()
            if self.owner is not None:
                new = {key: each for key, each in present.items() if key not in self._known}
                kept = {key: each for key, each in self.owner.entities.items() if key in present}
                self.owner.entities = kept | new
            self.owner, self._known = owner, present

    @contextmanager
    def for_ourselves(self) -> Iterator[None]:
        """Keep what a block makes from belonging to any tree."""
        owner = self.owner
        self.set_owner(None)
        try:
            yield
        finally:
            self.set_owner(owner)


class TreeEntities:
    """The PluginEntities of one tree."""

    def __init__(self, tracker: EntityTracker) -> None:
        self.entities: Entities = {}
        self._tracker = tracker
        self._has_ended = False

    def claim_new(self) -> None:
        if not self._has_ended:  # a halted thread may still ask for the node
            self._tracker.set_owner(self)

    def end(self) -> None:
        if self._tracker.owner is self:
            self._tracker.set_owner(None)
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

    def _still_there(self) -> Entities:
        """Leave out what a node has destroyed by itself."""
        present = self._tracker.entities()
        return {key: each for key, each in self.entities.items() if key in present}

    def _destroy(self, key: int) -> None:
        node, (kind, thing) = self._tracker.node, self.entities.pop(key)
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
