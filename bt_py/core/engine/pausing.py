"""Pausing a branch: its running leaves are halted, and every other node stays where it is."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from bt_py.core.engine.node import Code, Halt, Node
from bt_py.core.status import RUNNING


def running_leaves(node: Node) -> Iterator[Node]:
    """Yield the leaves of a branch that are at work. Those that wait in a Resumable are not."""
    if node.node_status is RUNNING and not node.awaits_resume:
        if not node.children:
            yield node
        for child in node.children:
            yield from running_leaves(child)


def steps_to_pause(node: Node) -> list[Code]:
    """Return the halts that pause a branch."""
    leaves = (leaf for leaf in running_leaves(node) if not leaf.resumes_in_place)
    halts = [partial(leaf._halt_node, Halt.PAUSE) for leaf in leaves]
    return [*halts, partial(tell_controls, node)]


def tell_controls(node: Node) -> None:
    """Tell the running controls of a branch that their work has been interrupted."""
    if node.node_status is RUNNING and node.children:
        node._on_interrupted()
        for child in node.children:
            tell_controls(child)
