"""Finds a saved run's nodes in a tree that may have been edited since."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from bt_py.core.data.blackboard import MISSING
from bt_py.core.engine.node import Node
from bt_py.core.status import RUNNING
from bt_py.core.tree import Tree


def outline_of(tree: Tree) -> list[Any]:
    """Describe a tree by its nodes and their attributes, not by its files or their layout."""
    specs = (node.spec for node in tree.nodes)
    return [[it.id, len(it.children), it._replace(notes={}).as_attributes()] for it in specs]


class _Node:
    """A node of an outline. It takes its descendants from the same rows."""

    def __init__(self, rows: Iterator[tuple[int, Any]]) -> None:
        self.uid, (self.id, count, self.attributes) = next(rows)
        self.name: str = self.attributes.get("name") or self.attributes.get("ID") or self.id
        self.children = [_Node(rows) for _ in range(count)]
        own = (self.id, *sorted(self.attributes.items()))
        self.content: int = hash((own, *(child.content for child in self.children)))

    def downwards(self) -> Iterator[_Node]:
        yield self
        for child in self.children:
            yield from child.downwards()


class Edits:
    """Pairs the nodes. Raises ValueError if the saved position would have another meaning now.

    `states` has the saved data of the old nodes, by uid.
    """

    def __init__(self, outline: list[Any], states: Mapping[int, Any], tree: Tree) -> None:
        self.uids: dict[int, int] = {}
        """Each old node's uid in the new tree, unless it has been removed."""
        self.changes: list[str] = []
        self._edited: list[tuple[Node, str]] = []
        """The nodes with a changed attribute, each with the old text of that."""
        self._states, self._tree = states, tree
        old, new = (_Node(enumerate(each, 1)) for each in (outline, outline_of(tree)))
        if old.id != new.id:
            raise ValueError(f"its root was {old.id}, and is {new.id} now")
        self._pair(old, new)

    def check_new_keys(self) -> None:
        """Refuse a needed key that an edit creates too late. Call it once the run is restored."""
        nodes = self._tree.nodes
        last = max((node.uid for node in nodes if node.node_status is RUNNING), default=0)
        for node, before in self._edited:
            is_passed = node.uid < last and node.node_status is not RUNNING
            if not is_passed or node.parent is None or node.parent.node_facts.asks_again_each_tick:
                continue
            for key, entry in (each for use in node._key_uses() for each in use.writes.items()):
                is_new = entry.value is MISSING and key not in re.findall(r"@?\w+", before)
                uses = (use for other in nodes[node.uid :] for use in other._key_uses())
                if is_new and any(entry in use.sources for use in uses):
                    raise ValueError(
                        f"{self._tree.name} has changed since it was saved: {node.node_path} now"
                        f" writes '{key}', and the run is past that place. Give the key a first"
                        " value under `blackboard`"
                    )

    def _pair(self, old: _Node, new: _Node) -> None:
        self.uids[old.uid] = new.uid
        for name in {**old.attributes, **new.attributes}:
            before, now = old.attributes.get(name), new.attributes.get(name)
            if before != now:
                self.changes.append(f"{name} of {self._path(new)} {_describe(before, now)}")
                self._edited.append((self._tree.nodes[new.uid - 1], before or ""))
                if name in ("type", "action_name", "service_name") and self._has_state(old):
                    raise ValueError(f"{self.changes[-1]}, while it was at work")
        places = _align(old.children, new.children)
        for place, child in enumerate(old.children):
            if place in places:
                self._pair(child, new.children[places[place]])
            elif any(map(self._has_state, child.downwards())):
                raise ValueError(f"{child.name} in {self._path(new)} has been moved or removed")
            else:
                self.changes.append(f"{child.name} in {self._path(new)} is gone")
        added = sorted(set(range(len(new.children))) - set(places.values()))
        self.changes += [f"{self._path(new.children[place])} is new" for place in added]
        if self._has_state(old) and (added or len(places) < len(old.children)):
            self._check_position(old, new, places, added)

    def _check_position(
        self, old: _Node, new: _Node, places: Mapping[int, int], added: Sequence[int]
    ) -> None:
        """Refuse new children for a control at work, if it would skip a step or repeat one."""
        facts = self._tree.nodes[new.uid - 1].node_facts
        if facts.asks_again_each_tick and facts.goes_on_after is not None:
            return
        at_work = [place for place, child in enumerate(old.children) if self._is_at_work(child)]
        in_order = facts.goes_on_after is not None and at_work
        last = at_work[-1] if in_order else len(old.children) - 1
        gone = [child for place, child in enumerate(old.children) if place not in places]
        for place in added:
            child = new.children[place]
            if place <= places.get(last, last):
                verb = "is" if in_order else "may be"
                raise ValueError(f"{self._path(child)} is new, and the run {verb} past that place")
            if any(child.content == each.content for each in gone):
                raise ValueError(f"{self._path(child)} has been moved")
        state = self._states[old.uid].get("state", {})
        names_child = any(isinstance(it, dict) and "node" in it for it in state.values())
        if not (in_order and names_child) and any(places.get(n) != n for n in range(last + 1)):
            raise ValueError(f"{gone[0].name} in {self._path(new)} is gone, and was counted")

    def _has_state(self, old: _Node) -> bool:
        data = self._states.get(old.uid, {})
        return bool(data.get("status") or data.get("state") or data.get("requests"))

    def _is_at_work(self, old: _Node) -> bool:
        return bool(self._states.get(old.uid, {}).get("status") == "RUNNING")

    def _path(self, new: _Node) -> str:
        return self._tree.nodes[new.uid - 1].node_path


def _describe(before: str | None, now: str | None) -> str:
    was, now_is = ("not set" if each is None else f"'{each}'" for each in (before, now))
    return f"was {was} and is {now_is}"


_LIKENESSES: tuple[Callable[[_Node], Hashable], ...] = (
    lambda node: node.content,
    lambda node: (node.id, node.name),
    lambda node: node.id,
)


def _align(old: Sequence[_Node], new: Sequence[_Node]) -> dict[int, int]:
    """Pair siblings, keeping their order. A node that could be either of two is neither."""
    if [each.content for each in old] == [each.content for each in new]:
        return {place: place for place in range(len(old))}
    places: dict[int, int] = {}
    gaps = [(range(len(old)), range(len(new)))]
    for likeness in _LIKENESSES:
        gaps, earlier_gaps = [], gaps
        unpaired = {new[n].content for _, now in earlier_gaps for n in now}
        for before, now in earlier_gaps:
            ours, theirs = [likeness(old[n]) for n in before], [likeness(new[n]) for n in now]
            for kind, i, j, k, m in SequenceMatcher(None, ours, theirs, False).get_opcodes():
                if kind != "equal":
                    gaps.append((before[i:j], now[k:m]))
                    continue
                for key, a, b in zip(ours[i:j], before[i:j], now[k:m], strict=True):
                    is_same = old[a].content == new[b].content
                    is_moved = old[a].content in unpaired
                    if is_same or (ours.count(key) == theirs.count(key) and not is_moved):
                        places[a] = b
    return places
