"""From the elements of trees to their model, with each call joined to the tree that it runs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from bt_py.core.model import NodeDef, Sharing
from bt_py.loader.catalog import Catalog
from bt_py.loader.codes import Code, LoadError
from bt_py.loader.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_NODES
from bt_py.loader.problems import Report
from bt_py.loader.reading.declared_nodes import declared_ports
from bt_py.loader.reading.definitions import Definer, sharing_of
from bt_py.loader.reading.elements import Element, is_remapping
from bt_py.loader.reading.format3 import FORMAT3_CALL, Translation, refuse_in_format4
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES
from bt_py.loader.reading.library import Library


class Model(NamedTuple):
    """All the trees of one load. Lists of nodes have each node once, children before parents."""

    mains: Sequence[str]
    """The trees to run: one, or one for each mission. With none, any tree may be run."""
    roots: Mapping[str, NodeDef]
    sizes: Mapping[str, int]
    """Each tree's number of nodes, with its subtrees expanded."""
    called: Collection[str]
    used: Sequence[NodeDef]
    """The nodes that the main trees reach, or all if there is no main tree."""
    unused: Sequence[NodeDef]
    mistakes: Mapping[int, Sequence[tuple[Code, str]]]
    """Why attributes could not be parsed, by the `id()` of their node."""
    declarations: Mapping[str | None, Element]
    """The `<SubTree>` elements of the files' own `<TreeNodesModel>`, by ID."""
    own_models: Sequence[Element]
    """All the elements of those models."""

    @property
    def main(self) -> str | None:
        """The tree to run, if there is just one."""
        return self.mains[0] if len(self.mains) == 1 else None


class _Linked(NamedTuple):
    """A tree, and its size with subtrees expanded."""

    root: NodeDef
    nodes: int
    characters: int
    height: int


class Linker:
    """Links the trees of one library.

    All calls of a tree share one root, so linking costs no more than the files are long, however
    far they would expand.
    """

    def __init__(
        self, library: Library, translation: Translation, catalog: Catalog, report: Report
    ) -> None:
        self._library, self._catalog, self._report = library, catalog, report
        self._trees, self._format3_files = translation
        self._definer = Definer(catalog)
        self._subtree_models = {
            model.attributes.get("ID"): model for model in library.models if model.tag == "SubTree"
        }
        self._own_models = library.models
        self._linked: dict[str, _Linked] = {}
        self._calling: list[str] = []
        self._called: set[str] = set()
        self._defined: list[NodeDef] = []
        self._in_use = True
        self._nodes = self._characters = self._deepest = 0

    def link(self, mains: Sequence[str]) -> Model:
        """Link every tree, the main ones first."""
        for name in mains or self._trees:
            self._link_tree(name, 0)
        used, self._defined, self._in_use = self._defined, [], False
        for name in self._trees if mains else ():
            self._link_tree(name, 0)
        roots = {name: linked.root for name, linked in self._linked.items()}
        sizes = {name: linked.nodes for name, linked in self._linked.items()}
        mistakes, declarations = self._definer.mistakes, self._subtree_models
        return Model(
            mains,
            roots,
            sizes,
            self._called,
            used,
            self._defined,
            mistakes,
            declarations,
            self._own_models,
        )

    def _link_tree(self, name: str, depth: int) -> _Linked | None:
        if name not in self._linked:
            outer = self._nodes, self._characters, self._deepest
            self._nodes, self._characters, self._deepest = 0, 0, depth
            tree = self._trees[name]
            self._calling.append(name)
            roots = [self._link(child, depth + 1) for child in tree.children]
            self._calling.pop()
            self._check_size(tree)
            if roots:
                size = self._nodes, self._characters, self._deepest - depth
                self._linked[name] = _Linked(roots[0], *size)
            self._nodes, self._characters, self._deepest = outer
        return self._linked.get(name)

    def _check_size(self, element: Element) -> None:
        if self._nodes > MAX_NODES or self._characters > MAX_CHARACTERS:
            limit = f"{MAX_NODES:,} nodes and {MAX_CHARACTERS:,} characters"
            message = f"too large with its subtrees expanded: the limit is {limit}"
            raise LoadError(Code.TOO_LARGE, message, element.file, element.line)

    def _reach(self, element: Element, depth: int) -> None:
        if depth > MAX_DEPTH:
            message = f"too deep: nodes may nest {MAX_DEPTH} levels, subtrees included"
            raise LoadError(Code.TOO_LARGE, message, element.file, element.line)
        self._deepest = max(self._deepest, depth)

    def _link(self, element: Element, depth: int) -> NodeDef:
        self._nodes += 1
        if depth > self._deepest:
            self._reach(element, depth)
        tag, attributes, below, file, _, _ = element
        if attributes:
            self._characters += sum(map(len, attributes.values())) + len(attributes)
        children = tuple([self._link(child, depth + 1) for child in below]) if below else ()
        is_call = tag == "SubTree"
        if tag == FORMAT3_CALL and tag not in self._catalog.classes:
            is_call = self._library.formats[file] != "4"
        called = attributes.get("ID", "") if is_call else ""
        if called in self._catalog.stand_ins and called not in self._trees:
            given = {name: text for name, text in attributes.items() if name != "ID"}
            element, is_call = element._replace(tag=called, attributes=given), False
        if is_call:
            element, children = self._with_defaults(element), self._called_root(element, depth)
        elif tag in FORMAT3_NODES and self._library.formats[file] == "4":
            refuse_in_format4(element, self._catalog, self._report)
        self._defined.append(definition := self._definer.define(element, children, is_call))
        return definition

    def _called_root(self, call: Element, depth: int) -> tuple[NodeDef, ...]:
        """Return the root of the tree that a call runs, or report why there is none."""
        call, report, name = call._replace(tag="SubTree"), self._report, call.attributes.get("ID")
        if call.children:
            report.error(Code.CHILD_COUNT, call, "takes no children: its ID names the tree to run")
        if not name:
            report.error(Code.UNKNOWN_TREE, call, "needs an ID, which names the tree to run")
        elif name not in self._trees:
            self._missing_tree(call, name)
        elif name in self._calling:
            cycle = " -> ".join([*self._calling[self._calling.index(name) :], name])
            report.error(Code.RECURSIVE_TREE, call, f"a tree cannot call itself: {cycle}")
        elif (linked := self._link_tree(name, depth)) is not None:
            self._called.add(name)
            self._nodes += linked.nodes
            self._characters += linked.characters
            self._reach(call, depth + linked.height)
            return (linked.root,)
        return ()

    def _missing_tree(self, call: Element, name: str) -> None:
        if self._library.complete and not self._catalog.allow_unknown:
            hint = self._report.hint(name, self._trees) or "; is an <include> missing?"
            self._report.error_if_used(
                Code.UNKNOWN_TREE, self._in_use, call, f"there is no tree with this ID{hint}"
            )

    def _with_defaults(self, call: Element) -> Element:
        """Fill in the ports that a call of format 4 leaves out, from the tree's declaration."""
        model = self._subtree_models.get(call.attributes.get("ID"))
        if model is None or call.file in self._format3_files:
            return call
        with suppress(ValueError):  # a bad `_autoremap`, which is reported later
            if sharing_of(call) is not Sharing.NONE:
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
            elif self._library.formats[call.file] == "4":
                self._report.warn(
                    Code.MISSING_PORT,
                    call,
                    f"its declared port '{name}' has no default; give it here",
                )
        self._check_size(call)
        return call._replace(attributes=attributes)
