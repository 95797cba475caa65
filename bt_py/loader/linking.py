"""From a library's elements to nodes: one spelling for each, and each call joined to its tree."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from bt_py.core.context import NodeSpec
from bt_py.core.errors import TreeError
from bt_py.loader.catalog import Catalog
from bt_py.loader.format3 import Translator
from bt_py.loader.library import KINDS, Library
from bt_py.loader.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_NODES
from bt_py.loader.palette import declared_ports
from bt_py.loader.problems import Report
from bt_py.loader.remapping import autoremaps


class _Linked(NamedTuple):
    """A tree, and its size with subtrees expanded."""

    root: NodeSpec
    nodes: int
    characters: int
    height: int


class Linker:
    """Links every tree of a library, the main one first.

    A SubTree node gets the root of the tree that it calls as its child. All calls share that one
    object, so linking costs no more than the files are long, however far they would expand.
    """

    def __init__(
        self, library: Library, main: str | None, catalog: Catalog, report: Report
    ) -> None:
        self._library, self._catalog, self._report = library, catalog, report
        self._linked: dict[str, _Linked] = {}
        self._calling: list[str] = []
        self._nodes = self._characters = self._deepest = 0
        self._subtree_models = {
            model.attributes.get("ID"): model for model in library.models if model.id == "SubTree"
        }
        by_file = defaultdict(list)
        for tree in library.trees.values():
            by_file[tree.file].append(tree)
        self._translators = {
            file: Translator(trees, library.formats[file] == "3", library.trees, catalog, report)
            for file, trees in by_file.items()
            if library.formats[file] != "4"
        }
        self.specs: list[NodeSpec] = []
        """Every node as written, once, children before parents."""
        self.called: set[str] = set()
        self._in_use = True
        for name in filter(None, (main, *library.trees)):
            self._link_tree(name, 0)
            self._in_use = main is None
        self.roots = {name: linked.root for name, linked in self._linked.items()}
        self.sizes = {name: linked.nodes for name, linked in self._linked.items()}

    def _link_tree(self, name: str, depth: int) -> _Linked | None:
        if name not in self._linked:
            outer = self._nodes, self._characters, self._deepest
            self._nodes, self._characters, self._deepest = 0, 0, depth
            tree = self._library.trees[name]
            self._calling.append(name)
            roots = [self._link(child, depth + 1) for child in tree.children]
            self._calling.pop()
            if self._nodes > MAX_NODES or self._characters > MAX_CHARACTERS:
                limit = f"{MAX_NODES:,} nodes and {MAX_CHARACTERS:,} characters"
                message = f"'{name}' is too large with its subtrees expanded: the limit is {limit}"
                raise TreeError(message, tree.file, tree.line)
            if roots:
                size = self._nodes, self._characters, self._deepest - depth
                self._linked[name] = _Linked(roots[0], *size)
            self._nodes, self._characters, self._deepest = outer
        return self._linked.get(name)

    def _reach(self, spec: NodeSpec, depth: int) -> None:
        if depth > MAX_DEPTH:
            message = f"too deep: nodes may nest {MAX_DEPTH} levels, subtrees included"
            raise TreeError(message, spec.file, spec.line)
        self._deepest = max(self._deepest, depth)

    def _link(self, spec: NodeSpec, depth: int) -> NodeSpec:
        self._nodes += 1
        if depth > self._deepest:
            self._reach(spec, depth)
        name, attributes, children, file, line = spec
        if name in KINDS and name != "SubTree" and attributes.get("ID"):
            attributes = dict(attributes)
            name = attributes.pop("ID")
            self._catalog.tags[name] = spec.id
        if attributes:
            self._characters += sum(map(len, attributes.values())) + len(attributes)
            if "=" in attributes.values() and name != "SubTree":
                attributes = {
                    port: "{=}" if text == "=" and port != "name" else text
                    for port, text in attributes.items()
                }
        children = [self._link(child, depth + 1) for child in children] if children else ()
        spec = NodeSpec(name, attributes, children, file, line)
        if file in self._translators:
            spec = self._translators[file].translate(spec)
        if spec.id == "SubTree":
            spec = self._link_call(spec, depth)
        self.specs.append(spec)
        return spec

    def _link_call(self, call: NodeSpec, depth: int) -> NodeSpec:
        report, name = self._report, call.attributes.get("ID")
        if call.children:
            report.error(call, "takes no children: its ID names the tree to run")
        call = self._with_defaults(call._replace(children=()))
        if not name:
            report.error(call, "needs an ID, which names the tree to run")
        elif name not in self._library.trees:
            self._missing_tree(call, name)
        elif name in self._calling:
            cycle = " -> ".join([*self._calling[self._calling.index(name) :], name])
            report.error(call, f"a tree cannot call itself: {cycle}")
        elif (linked := self._link_tree(name, depth)) is not None:
            self.called.add(name)
            self._nodes += linked.nodes
            self._characters += linked.characters
            self._reach(call, depth + linked.height)
            return call._replace(children=(linked.root,))
        return call

    def _missing_tree(self, call: NodeSpec, name: str) -> None:
        if self._library.complete and not self._catalog.allow_unknown:
            hint = self._report.hint(name, self._library.trees) or "; is an <include> missing?"
            severity = "error" if self._in_use else "warning"
            self._report.add(severity, call, f"there is no tree with this ID{hint}")  # type: ignore[arg-type]

    def _with_defaults(self, call: NodeSpec) -> NodeSpec:
        model = self._subtree_models.get(call.attributes.get("ID"))
        if model is None or autoremaps(call):
            return call
        attributes = dict(call.attributes)
        for port in declared_ports(model):
            name, default = port.attributes["name"], port.attributes.get("default")
            self._characters += len(name) + len(default or "")
            if default:
                attributes.setdefault(name, default)
            elif name not in attributes and call.file not in self._translators:
                self._report.warn(
                    call, f"its declared port '{name}' is not given and has no default"
                )
        return call._replace(attributes=attributes)
