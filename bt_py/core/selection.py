"""Finding the nodes that a name means, for tests and for rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Generic, TypeVar, cast

from bt_py.core.engine.node import Node
from bt_py.core.model import NodeDef
from bt_py.core.resolved import ResolvedNode

N = TypeVar("N", bound=Node | ResolvedNode)
ADDRESSES = ("action_name", "service_name", "server_name", "topic_name")


def names_of(spec: NodeDef) -> set[str]:
    """Return a node's ID, its name, and for a SubTree the tree that it calls."""
    return {spec.id, spec.own_name, spec.call.tree if spec.call else spec.id}


def ancestors(node: N) -> Iterator[N]:
    """Yield the nodes above this one, its parent first."""
    while node.parent is not None:
        node = cast("N", node.parent)
        yield node


def _addresses(spec: NodeDef) -> Iterator[str]:
    """Yield the ROS names that the tree gives a node, or that its class has by default."""
    for name in ADDRESSES:
        port = spec.cls.ports.get(name) if spec.cls else None
        argument = port.argument(spec.ports) if port else spec.ports.get(name)
        address = argument.text if argument else getattr(spec.cls, name, None)
        if address and isinstance(address, str):
            yield address


def _last_step(path: str) -> str:
    return path.rpartition("/")[2]


def _path_ends_with(node: N, end: str) -> bool:
    """Tell whether a path ends so. Without its number, as in `Dock[1]`, a name means every twin."""
    plain = "/".join([node.name, *(each.name for each in ancestors(node))][::-1])
    paths = (node.node_path, f"{node.node_path}[1]", plain)
    return any(f"/{path}".endswith(f"/{end}") for path in paths)


class Selector(Generic[N]):
    """Looks nodes up by name, by ID, by the end of their path and by their ROS name."""

    def __init__(self, nodes: Sequence[N]) -> None:
        self._nodes = nodes
        self._by_name: dict[str, list[N]] = {}
        self._by_address: dict[str, list[N]] = {}
        self._by_last_step: dict[str, list[N]] = {}
        for node in nodes:
            steps = (node.name, node.name_in_path, f"{node.name_in_path}[1]")
            for step in set(map(_last_step, steps)):
                self._by_last_step.setdefault(step, []).append(node)
            for name in names_of(node.spec):
                self._by_name.setdefault(name, []).append(node)
            for address in {f"/{each.removeprefix('/')}" for each in _addresses(node.spec)}:
                self._by_address.setdefault(address, []).append(node)

    def matches(self, name: str) -> list[N]:
        """Return every node that `name` means, in the tree's order. There may be none."""
        namesakes = self._by_last_step.get(_last_step(str(name)), ())
        matching = {
            *self._by_name.get(name, ()),
            *(node for node in namesakes if _path_ends_with(node, name)),
            *self._by_address.get(f"/{str(name).removeprefix('/')}", ()),
        }
        # A whole path, with a leading slash, means just one node.
        matching = matching or {node for node in namesakes if f"/{node.node_path}" == name}
        found = sorted(matching, key=lambda node: node.uid)
        # Nav2's trees name the control around an action after that action.
        above = {each for node in found if node.spec.id == name for each in ancestors(node)}
        return [node for node in found if node.spec.id == name or node not in above]

    def name_for(self, node: N) -> str:
        """Return a short name that means this node and no other."""
        steps = [each.name_in_path for each in (node, *ancestors(node))][::-1]
        ends = ("/".join(steps[-count:]) for count in range(1, len(steps) + 1))
        names = (name for end in ends for name in (end, f"{end}[1]"))
        return next((it for it in names if self.matches(it) == [node]), f"/{node.node_path}")

    def choices(self, name: str) -> list[str]:
        """Return the names that somebody may have meant by one that matches nothing."""
        steps = str(name).count("/") + 1
        paths = ["/".join(node.node_path.split("/")[-steps:]) for node in self._nodes]
        return [*self._by_name, *self._by_address, *paths]
