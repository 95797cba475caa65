"""The same trees in other Python engines, each with plain hand-written leaves.

A builder takes the root's XML element and returns the tick, or raises KeyError for a node that the
engine lacks. Engines without a blackboard read a dict.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from xml.etree.ElementTree import Element

import beetea
import bteng
import btreeny
import py_trees

from benchmarks.shapes import VALUES

Tick = Callable[[], Any]
_OPEN = ExitStack()


def _key(element: Element) -> str:
    return element.get("value", "").strip("{}")


def _constants(base: type, method: str, status: Any) -> dict[str, type]:
    ticks = {"No": lambda _: status.FAILURE, "Forever": lambda _: status.RUNNING}
    ticks |= {"Yes": lambda _: status.SUCCESS, "Ok": lambda _: status.SUCCESS}
    return {name: type(name, (base,), {method: tick}) for name, tick in ticks.items()}


def build_py_trees(root: Element) -> Tick:
    status, composites = py_trees.common.Status, py_trees.composites

    leaves = _constants(py_trees.behaviour.Behaviour, "update", status)

    class Above(py_trees.behaviour.Behaviour):
        def __init__(self, key: str) -> None:
            super().__init__("Above")
            self.key, self.board = key, self.attach_blackboard_client()
            self.board.register_key(key, py_trees.common.Access.READ)

        def update(self) -> Any:
            return status.SUCCESS if getattr(self.board, self.key) > 0.5 else status.FAILURE

    def make(element: Element) -> Any:
        tag, children = element.tag, [make(child) for child in element]
        if tag == "Inverter":
            return py_trees.decorators.Inverter(tag, children[0])
        if children:
            cls = composites.Sequence if tag.endswith("Sequence") else composites.Selector
            return cls(tag, memory=not tag.startswith("Reactive"), children=children)
        return Above(_key(element)) if tag == "Above" else leaves[tag](tag)

    for key, value in VALUES.items():
        py_trees.blackboard.Blackboard.set(key, value)
    return make(root).tick_once


def build_beetea(root: Element) -> Tick:
    response = beetea.BTResponse

    leaves = _constants(beetea.BTNode, "tick", response)

    class Above(beetea.BTNode):
        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

        def tick(self) -> Any:
            return response.SUCCESS if VALUES[self.key] > 0.5 else response.FAILURE

    class Inverter(beetea.Sequence):
        def tick(self) -> Any:
            failed = self._children[0].tick() is response.FAILURE
            return response.SUCCESS if failed else response.FAILURE

    def make(element: Element) -> Any:
        tag, children = element.tag, tuple(make(child) for child in element)
        if tag == "Inverter":
            return Inverter(children)
        if children:
            return (beetea.Sequence if tag.endswith("Sequence") else beetea.Fallback)(children)
        return Above(_key(element)) if tag == "Above" else leaves[tag](tag)

    return make(root).tick


def build_bteng(root: Element) -> Tick:
    status = bteng.NodeStatus
    board = bteng.Blackboard()
    for key, value in VALUES.items():
        board.set(key, value)

    leaves = _constants(bteng.ActionNode, "tick", status)

    class Above(bteng.ConditionNode):
        def tick(self) -> Any:
            return status.SUCCESS if board.get(self.key) > 0.5 else status.FAILURE

    def make(element: Element) -> Any:
        tag, children = element.tag, [make(child) for child in element]
        if tag == "Inverter":
            return bteng.Inverter(tag, children[0])
        if children:
            return getattr(bteng, f"{tag}Node")(tag, children)
        node = Above(tag) if tag == "Above" else leaves[tag](tag)
        node.key = _key(element)
        return node

    return make(root).execute_tick


def build_btreeny(root: Element) -> Tick:
    """Its trees run once and are not reactive, so it takes only a tree that stays RUNNING."""
    forever = btreeny.simple_action(lambda _: btreeny.TreeStatus.RUNNING)

    def make(element: Element) -> Any:
        node = {"Sequence": btreeny.sequential, "Forever": forever}[element.tag]
        return node(*(make(child) for child in element))

    tick = _OPEN.enter_context(make(root))
    return lambda: tick(VALUES)


PEERS = {
    "py_trees": build_py_trees,
    "bteng": build_bteng,
    "beetea": build_beetea,
    "btreeny": build_btreeny,
}
