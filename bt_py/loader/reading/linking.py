"""From a library's elements to nodes: one spelling for each, and each call joined to its tree."""

from __future__ import annotations

from typing import NamedTuple

from bt_py.core.context import NodeSpec
from bt_py.core.errors import TreeError
from bt_py.loader.catalog import Catalog
from bt_py.loader.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_NODES
from bt_py.loader.problems import Report
from bt_py.loader.reading.declared_nodes import declared_ports
from bt_py.loader.reading.format3 import Translator, refuse_in_format4
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES
from bt_py.loader.reading.library import KINDS, Library
from bt_py.loader.reading.remapping import autoremaps, is_remapping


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
        self._translators: dict[str, Translator] = {}
        for version in ("3", None):
            trees = [t for t in library.trees.values() if library.formats[t.file] == version]
            translator = Translator(trees, version == "3", library.trees, catalog, report)
            self._translators.update({tree.file: translator for tree in trees})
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
            self._check_size(tree)
            if roots:
                size = self._nodes, self._characters, self._deepest - depth
                self._linked[name] = _Linked(roots[0], *size)
            self._nodes, self._characters, self._deepest = outer
        return self._linked.get(name)

    def _check_size(self, spec: NodeSpec) -> None:
        if self._nodes > MAX_NODES or self._characters > MAX_CHARACTERS:
            limit = f"{MAX_NODES:,} nodes and {MAX_CHARACTERS:,} characters"
            message = f"too large with its subtrees expanded: the limit is {limit}"
            raise TreeError(message, spec.file, spec.line)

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
                    port: "{=}" if text == "=" and port != "name" and "." not in port else text
                    for port, text in attributes.items()
                }
        children = [self._link(child, depth + 1) for child in children] if children else ()
        spec = NodeSpec(name, attributes, children, file, line)
        if file in self._translators:
            spec = self._translators[file].translate(spec)
        elif name in FORMAT3_NODES:
            refuse_in_format4(spec, self._catalog, self._report)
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
            tell = self._report.error if self._in_use else self._report.warn
            tell(call, f"there is no tree with this ID{hint}")

    def _with_defaults(self, call: NodeSpec) -> NodeSpec:
        """Fill in the ports that a call of format 4 leaves out, from the tree's declaration."""
        model = self._subtree_models.get(call.attributes.get("ID"))
        translator = self._translators.get(call.file)
        if model is None or autoremaps(call) or (translator and translator.is_format3):
            return call
        attributes = dict(call.attributes)
        self._characters += len(model.children)
        for port in declared_ports(model):
            name, default = port.attributes["name"], port.attributes.get("default")
            if name in attributes or not is_remapping(name):
                continue
            self._characters += len(name) + len(default or "")
            if default:
                attributes[name] = default
            elif translator is None:
                self._report.warn(call, f"its declared port '{name}' has no default; give it here")
        self._check_size(call)
        return call._replace(attributes=attributes)
