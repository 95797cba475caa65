"""Counts a step that has succeeded although its run has ended, as if it had been in time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from bt_py.core.data.blackboard import Entry
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.gap_rules import below, class_of, upwards
from bt_py.core.engine.node import Node
from bt_py.core.status import RUNNING, SKIPPED, SUCCESS


def success_writes_keys(leaf: Node) -> bool:
    """Tell whether `count_success` may write a key."""
    followers = (node for node in _followers(leaf) if not node.children or node._guards)
    return any(node._keys_written() for node in (leaf, *followers))


def count_success(leaf: Node, is_overtaken: bool) -> bool:
    """Resume a halted leaf that has its result, and run what follows from that at once.

    Tell whether the leaf has succeeded. Nothing that acts or waits is started. If another
    branch has worked since, the keys that such a branch assigns are newer, and stay as they are.
    """
    newer = [(it, it.value, it.version) for it in _keys_of_others(leaf)] if is_overtaken else []
    try:
        return _resume(leaf)
    finally:
        for entry, value, version in newer:
            if entry.version != version:
                entry.set(value)


def _resume(leaf: Node) -> bool:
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


def _keys_of_others(leaf: Node) -> set[Entry]:
    """Return what the branches write that can run while a Resumable holds this leaf.

    A counter is left out, since the order of its steps does not matter.
    """
    others: list[Node] = []
    is_outside = False
    for child, parent in pairwise(upwards(leaf)):
        facts = parent.node_facts
        is_outside |= facts.pauses_child
        has_passed = facts.goes_on_after is SUCCESS and not facts.asks_again_each_tick
        siblings = (each for each in parent.children if is_outside and each is not child)
        others += [each for each in siblings if each.uid > child.uid or not has_passed]
    uses = [use for node in (leaf, *_followers(leaf)) for use in node._key_uses()]
    counters = {entry for use in uses for entry in use.writes.values() if entry in use.sources}
    return {
        it.blackboard.entry(key) for it in below(others) for key in it._keys_written()
    } - counters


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
