"""Counts a step that has succeeded although its run has ended, as if it had been in time."""

from __future__ import annotations

from collections.abc import Iterator

from bt_py.core.engine.facts import Facts
from bt_py.core.engine.gap_rules import class_of
from bt_py.core.engine.node import Node
from bt_py.core.status import RUNNING, SKIPPED, SUCCESS


def success_writes_keys(leaf: Node) -> bool:
    """Tell whether `count_success` may write a key."""
    followers = (node for node in _followers(leaf) if not node.children or node._guards)
    return any(node._keys_written() for node in (leaf, *followers))


def count_success(leaf: Node) -> bool:
    """Resume a halted leaf that has its result, and run what follows from that at once.

    Tell whether the leaf has succeeded. Nothing that acts or waits is started.
    """
    leaf.awaits_resume, leaf._last_status = True, RUNNING
    if leaf._tick_node() is not SUCCESS:
        leaf.halt()
        return False
    for node in _followers(leaf):
        if node.children:
            node._conclude(RUNNING, SUCCESS)
        elif node._tick_node() not in (SUCCESS, SKIPPED):
            break
    return True


def _followers(node: Node) -> Iterator[Node]:
    """Yield the scripts and tests that come straight after a node, and the controls that end."""
    while (parent := node.parent) is not None:
        if parent.node_facts.goes_on_after is SUCCESS:
            for later in parent.children[parent.children.index(node) + 1 :]:
                if later.children or class_of(later).asynchronous or class_of(later).node_acts():
                    return
                yield later
        elif not _succeeds_with(parent, node):
            return
        yield (node := parent)


def _succeeds_with(control: Node, child: Node) -> bool:
    facts, is_first = control.node_facts, child is control.children[0]
    if facts == Facts() or facts.inverts or facts.repeats_after is SUCCESS:
        return False
    if facts.first_child_chooses:
        return not is_first
    if facts.goes_on_after or facts.case_ports:
        return True
    is_main = is_first and (len(control.children) == 1 or facts.always_ticks_first_child)
    return is_main and SUCCESS in facts.ends_with
