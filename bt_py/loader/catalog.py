"""Which class each node ID means, for one load."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from bt_py.core.data.values import Enums
from bt_py.core.engine.node import Node
from bt_py.core.errors import did_you_mean
from bt_py.core.model import NodeDef
from bt_py.loader.reading.declared_nodes import declared_class, declared_ports, describes, extended
from bt_py.loader.reading.elements import KINDS, Element
from bt_py.loader.reading.field_names import with_dots
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES
from bt_py.nodes import BUILT_IN, FROM_NAV2, gives_way

Classes = Mapping[str, type[Node]]


class Catalog:
    """The registered classes and, for a tree that is only inspected, classes for other nodes.

    `assumed` classes are those that an ID probably means. With `reads_own_models`, a tree file's
    own `<TreeNodesModel>` declares nodes too.
    """

    def __init__(
        self,
        registered: Classes,
        enums: Enums,
        assumed: Classes | None = None,
        allow_unknown: bool = False,
        reads_own_models: bool = False,
    ) -> None:
        self.enums = enums
        self.allow_unknown = allow_unknown
        self.reads_own_models = reads_own_models
        self._registered = {**FORMAT3_NODES, **registered}
        self.classes: dict[str, type[Node]] = {**(assumed or {}), **self._registered}
        self.absent: Mapping[str, str] = {}
        """For an ID that is known not to be available: why not."""
        self.yielding: set[str] = set()
        """The registered IDs that `adopt` may give to another class."""
        self.stand_ins: Collection[str] = ()
        """The IDs whose class only stands in for a node, or for a tree that is missing."""
        self.tags: dict[str, str] = {}
        """The kinds that the trees themselves give, as in `<Action ID="...">`."""
        self.declared: dict[str, bool] = {}
        """The IDs that mean a declared class, each with whether its declaration is trusted."""
        self._ids: dict[type[Node], str] = {}
        self._namesakes: Counter[str] = Counter()

    def adopt(self, cls: type[Node]) -> str:
        """Return the ID of a class that a Python tree uses. A new class gets a free one."""
        self._ids = self._ids or {each: name for name, each in reversed(self.classes.items())}
        if cls not in self._ids or self._registered.get(self._ids[cls], cls) is not cls:
            name = cls.__name__
            while (name in self._registered and name not in self.yielding) or name in KINDS:
                self._namesakes[cls.__name__] += 1
                name = f"{cls.__name__}_{self._namesakes[cls.__name__] + 1}"
            self._ids[cls] = name
        name = self._ids[cls]
        self.classes[name] = self._registered[name] = cls
        self.declared.pop(name, None)
        self.yielding.discard(name)
        return name

    def declare(
        self, models: Iterable[Element], trusted: bool, nodes: Iterable[Element] = ()
    ) -> None:
        """Take in a palette. An earlier declaration of an ID stands, and so does a plugin's class.

        A palette that the user names is `trusted`. The copy that an editor leaves in a tree file
        is not, since BehaviorTree.CPP never reads it and so it goes out of date unnoticed.
        So that copy cannot add a port to one of our own nodes, which would then not load.
        It stands for another node of that ID only if it has all the ports that `nodes` give it.
        """
        given: dict[str, set[str]] = {}
        for node in nodes:
            given.setdefault(node.tag, set()).update(_ports_given(node))
        for model in models:
            name = model.attributes.get("ID")
            if not name or name in self.declared:
                continue
            known, cls = self.classes.get(name), None
            if name not in self._registered:
                is_ours = known is not None and describes(model, known) and not self.allow_unknown
                cls = None if is_ours and not trusted else declared_class(model, known)
            elif self._is_of_a_namesake(model, given.get(name, set())):
                cls = declared_class(model, None)  # the project has a node of that name
            elif name in BUILT_IN and trusted:
                cls = extended(BUILT_IN[name], model)
            if cls is not None:
                self.classes[name], self.declared[name] = cls, trusted

    def forget_namesakes(self, nodes: Iterable[Element], formats: Mapping[str, object]) -> None:
        """Treat an ID as unknown if the tree's own project plainly means another node by it."""
        unsure = set(filter(self._may_be_a_namesake, self.classes)) - self.declared.keys()
        shapes = {
            (node.tag, bool(node.children), *node.attributes): node
            for node in nodes
            # Format 3 had no Sleep, so many projects wrote one.
            if node.tag in unsure or (node.tag == "Sleep" and formats[node.file] != "4")
        }
        judged = [(node, cls) for node in shapes.values() if (cls := self.classes.get(node.tag))]
        nav2s = {node.tag for node, cls in judged if cls.__module__.startswith("bt_py.nav2")}
        is_for_nav2 = any(
            node.tag in nav2s and _ports_given(node) and _fits(node, cls) for node, cls in judged
        )
        for node, cls in judged:
            if node.tag in nav2s and _has_its_shape(node, cls):
                known = [name for name in _ports_given(node) if cls.find_port(name)]
                if is_for_nav2 or 0 < len(_ports_given(node)) <= 2 * len(known):
                    continue  # Nav2's node, with a mistake
            if not _fits(node, cls):
                self.classes.pop(node.tag, None)

    def _is_of_a_namesake(self, model: Element, given: set[str]) -> bool:
        name = model.attributes["ID"]
        ours = self._registered[name]
        declared = {port.attributes["name"] for port in declared_ports(model)}
        if not self._may_be_a_namesake(name) or not given <= declared:
            return False
        return not describes(model, ours)

    def _may_be_a_namesake(self, name: str) -> bool:
        """Tell whether another project's tree may mean a node of its own by this ID."""
        if name not in self._registered:
            return True
        is_nav2s = name in FROM_NAV2 or name in self.yielding
        return gives_way(name, self._registered[name]) and not (is_nav2s or name in FORMAT3_NODES)

    def is_exact(self, name: str) -> bool:
        """Tell whether this ID's class is the real one, whose ports say all that it does."""
        guessed = self.allow_unknown and name not in self._registered
        return name in self.classes and name not in self.declared and not guessed

    def kind(self, spec: NodeDef) -> str:
        """Return a node's kind, going by its shape if nothing declares it."""
        if spec.cls is not None:
            return str(spec.cls.node_kind)
        by_shape = ("Action", "Decorator", "Control")[min(len(spec.children), 2)]
        return self.tags.get(spec.id, by_shape)


def _ports_given(node: Element) -> list[str]:
    return [
        name for name in node.attributes if name not in ("name", "on_resume") and name[0] != "_"
    ]


def _has_its_shape(node: Element, cls: type[Node]) -> bool:
    return bool(node.children) == (cls.child_count[1] != 0)


def _fits(node: Element, cls: type[Node]) -> bool:
    """Tell whether a node has this class's shape and ports, but for slips in their spelling."""
    given = _ports_given(node)
    ports = [with_dots(cls, name) for name in given]
    strange = [name for name in ports if not cls.find_port(name)]
    missing = [name for name, port in cls.ports.items() if port.required and name not in given]
    return (
        _has_its_shape(node, cls)
        and len(missing) <= len(strange) <= 2
        and all(did_you_mean(name, cls.ports, cutoff=0.85) for name in strange)
    )
