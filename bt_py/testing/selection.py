"""Finding the nodes that a test means. A name that matches nothing is an error."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NoReturn

from bt_py.core.engine.node import Node
from bt_py.core.errors import did_you_mean
from bt_py.core.model import NodeDef

__tracebackhide__ = True
_ADDRESSES = ("action_name", "service_name", "server_name", "topic_name")


class UsageError(Exception):
    """A mistake in a test. It is no TreeError, so a test that expects one cannot swallow it."""


def refuse(what: str, name: object, choices: Iterable[str]) -> NoReturn:
    """Raise the error for a name that is not among the choices."""
    known = sorted(set(choices))
    listed = ", ".join(known[:20]) + ", ..." * (len(known) > 20)
    hint = did_you_mean(str(name), known) or (f"; there are: {listed}" if known else "")
    raise UsageError(f"there is no {what} {name!r}{hint}")


def names_of(spec: NodeDef) -> set[str]:
    """Return a node's ID, its name, and for a SubTree the tree that it calls."""
    return {spec.id, spec.own_name, spec.call.tree if spec.call else spec.id}


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent is not None:
        node = node.parent
        yield node


def _path_ends_with(node: Node, end: str) -> bool:
    """Tell whether a path ends so. Without its number, as in `Dock[2]`, a name means every twin."""
    plain = "/".join(each.name for each in [node, *_ancestors(node)][::-1])
    return any(f"/{path}".endswith(f"/{end}") for path in (node.node_path, plain))


class Selector:
    """Looks nodes up by name or ID, else by the end of their path, else by their ROS name."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        by_name: dict[str, list[Node]] = {}
        self._by_address: dict[str, list[Node]] = {}
        for node in nodes:
            for name in names_of(node.spec):
                by_name.setdefault(name, []).append(node)
            for address in {each.text for each in map(node.spec.ports.get, _ADDRESSES) if each}:
                self._by_address.setdefault(address, []).append(node)
        self._by_name = by_name

    def find(self, name: str) -> list[Node]:
        """Return every node that `name` means, in the tree's order."""
        found = (
            self._by_name.get(name)
            or [node for node in self._nodes if _path_ends_with(node, name)]
            or self._by_address.get(name)
        )
        if found:
            # Nav2's trees name the control around an action after that action.
            above = {each for node in found if node.spec.id == name for each in _ancestors(node)}
            return [node for node in found if node.spec.id == name or node not in above]
        steps = str(name).count("/") + 1
        paths = ["/".join(node.node_path.split("/")[-steps:]) for node in self._nodes]
        refuse("node", name, [*self._by_name, *self._by_address, *paths])
