"""`~/transitions`: what each tick has changed and read, so that a bag has it beside the sensors."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.observer import Observer
from bt_py.core.record import Reading, TickRecord, Transition
from bt_py.core.tree import Tree
from bt_py.monitor.state import to_json
from bt_py.monitor.summary import summarise
from bt_py.ros.resources import TreeResources


class TransitionsTopic(Observer):
    """Publishes one JSON text for each record with a change, while somebody subscribes."""

    def __init__(self, resources: TreeResources) -> None:
        self._publisher = resources.publisher("std_msgs/msg/String", "~/transitions", depth=100)
        self._ros_time = resources.ros.transport.ros_time
        self._tree: Tree | None = None

    def follow(self, tree: Tree | None) -> None:
        """Publish this tree's records from now on."""
        if self._tree is not None:
            self._tree.unobserve(self)
        self._tree = tree
        if tree is not None:
            tree.observe(self)

    def on_record(self, tick: TickRecord) -> None:
        if self._tree is not None and (tick.changes or tick.errors) and self._publisher.heard():
            message = {
                "stamp": self._ros_time() / 1e9,
                "tree": self._tree.name,
                "tick": tick.number,
                "kind": tick.kind,
                "transitions": [_transition(each) for each in tick.changes],
                "read": {key: _reading(it) for by in tick.reads.values() for key, it in by.items()},
                "errors": [str(error) for _, error in tick.errors],
            }
            self._publisher.publish(self._publisher.kind.make(data=to_json(message).decode()))


def _transition(transition: Transition) -> dict[str, Any]:
    node, old, new, failure = transition
    fields = {"uid": node.uid, "node": node.node_path, "from": old.name, "to": new.name}
    if failure is not None:
        fields |= {"cause": failure.node.uid, "reason": failure.reason, "no_data": failure.no_data}
    return fields


def _reading(reading: Reading) -> dict[str, Any]:
    fields = {} if reading.value is MISSING else {"value": summarise(reading.value)}
    if reading.topic:
        fields["topic"] = reading.topic
    if reading.age is not None:
        fields["age"] = summarise(round(reading.age, 6))
    return fields | ({"problem": reading.missing} if reading.missing else {})
