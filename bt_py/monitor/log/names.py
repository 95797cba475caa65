"""The shortest name that tells a node from all others of its tree."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol


class NamedNode(Protocol):
    """A node, be it live, in a recording or in a proof."""

    @property
    def parent(self) -> NamedNode | None: ...
    @property
    def children(self) -> Sequence[NamedNode]: ...
    @property
    def name_in_path(self) -> str: ...


_Namesake = tuple[NamedNode, "NamedNode | None", str]
"""A node, the next node above it that may tell it from the others, and its name so far."""


class ShortNames:
    """A node goes by its name. A namesake also gets the nodes above that set it apart.

    `…` stands for those in between that do not, as in `kitchen/…/Drive`.
    """

    def __init__(self, nodes: Sequence[NamedNode]) -> None:
        self._root = nodes[0]
        self._path_start = re.compile(rf"(?<![^\s(]){re.escape(self._root.name_in_path)}(?=/)")
        self._names: dict[NamedNode, str] = {}
        self._tell_apart([(node, node, "") for node in nodes])

    def of(self, node: NamedNode) -> str:
        """Return a node's short name."""
        return self._names[node]

    def shorten_paths(self, line: str) -> str:
        """Return a line with the short name in the place of each node's path."""
        parts, done = [], 0
        for match in self._path_start.finditer(line):
            if match.start() >= done:
                node, end = _follow(self._root, line, match.end())
                parts += [line[done : match.start()], self._names[node]]
                done = end
        return "".join([*parts, line[done:]])

    def _tell_apart(self, namesakes: list[_Namesake]) -> None:
        groups: defaultdict[str | None, list[_Namesake]] = defaultdict(list)
        for each in namesakes:
            groups[None if each[1] is None else each[1].name_in_path].append(each)
        for step, group in groups.items():
            rest: list[_Namesake] = []
            for node, above, name in group:
                if step is not None and (len(groups) > 1 or not name):
                    shown = f"'{step}'" if "/" in step else step
                    name = f"{shown}/{name}" if name else shown
                elif step is not None and not name.startswith("…/"):
                    name = f"…/{name}"
                self._names[node] = name.removeprefix("…/")
                rest.append((node, above and above.parent, name))
            if len(rest) > 1 and step is not None:
                self._tell_apart(rest)


def _follow(node: NamedNode, line: str, at: int) -> tuple[NamedNode, int]:
    """Go down as far as the path at this place leads. Return that node, and the path's end."""
    best = node, at
    for child in node.children:
        if line.startswith(f"/{child.name_in_path}", at):
            found = _follow(child, line, at + 1 + len(child.name_in_path))
            if found[1] > best[1] and not line[found[1] : found[1] + 1].isalnum():
                best = found
    return best
