"""Publishes `behavior_tree_log`, and costs nothing while nobody subscribes to it."""

from __future__ import annotations

from bt_py.core.record import Transition
from bt_py.core.status import IDLE
from bt_py.core.tree import Tree
from bt_py.monitor.status_changes import StatusChanges
from bt_py.ros.resources import TreeResources


class TreeLog:
    """One message for each tick or halt that changed a status."""

    def __init__(self, resources: TreeResources, with_idle: bool) -> None:
        self._with_idle = with_idle
        self._publisher = resources.publisher("nav2_msgs/msg/BehaviorTreeLog", "behavior_tree_log")
        self._time = resources.types.message_type("builtin_interfaces/msg/Time").cls
        change = resources.types.message_type("nav2_msgs/msg/BehaviorTreeStatusChange")
        self._change, self._has_uid = change.cls, change.has_field("uid")  # Humble's has none
        self._stamp, self._wall_time = resources.stamp, resources.ros.transport.wall_time
        self._tree: Tree | None = None
        self._changes = StatusChanges()

    def follow(self, tree: Tree | None) -> None:
        """Log this tree if there is a subscriber. Call it now and then, to notice new ones."""
        tree = tree if self._publisher.heard() else None
        if tree is not self._tree:
            if self._tree is not None:
                self._tree.unsubscribe(self._publish)
            self._tree, self._changes = tree, StatusChanges()
            if tree is not None:
                tree.subscribe(self._publish)

    def _publish(self, _: float, transitions: tuple[Transition, ...]) -> None:
        changes = self._changes.after(transitions)
        changes = [each for each in changes if self._with_idle or each[2] is not IDLE]
        if not changes:
            return
        sec, nanosec = divmod(self._wall_time(), 10**9)
        stamp = self._time(sec=sec, nanosec=nanosec)
        events = [
            self._change(
                timestamp=stamp,
                node_name=node.name,
                previous_status=old.name,
                current_status=new.name,
                **({"uid": node.uid % 2**16} if self._has_uid else {}),
            )
            for node, old, new in changes
        ]
        self._publisher.publish(self._publisher.kind.cls(timestamp=self._stamp(), event_log=events))
