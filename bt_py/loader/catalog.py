"""Which class each node ID means, for one load."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from bt_py.core.context import NodeSpec
from bt_py.core.data.values import Enums
from bt_py.core.engine.node import Node
from bt_py.core.errors import did_you_mean
from bt_py.loader.reading.declared_nodes import extended, stand_in
from bt_py.loader.reading.format3_nodes import FORMAT3_NODES
from bt_py.nodes import BUILT_IN, navigation

Classes = Mapping[str, type[Node]]
_OUR_OWN = frozenset(("Loop", "IsDataFresh", "WaitForMessage"))
STANDARD_NODES = frozenset(
    name for name, cls in BUILT_IN.items() if cls.__module__ != navigation.__name__
).difference(_OUR_OWN, ["RateController"])
"""The built-in nodes that BehaviorTree.CPP has too."""


class Catalog:
    """The registered classes and, for a tree that is only inspected, stand-ins for other nodes.

    `assumed` classes are those that an ID probably means; any declaration of the ID overrides them.
    """

    def __init__(
        self,
        registered: Classes,
        enums: Enums,
        assumed: Classes | None = None,
        allow_unknown: bool = False,
    ) -> None:
        self.enums = enums
        self.allow_unknown = allow_unknown
        self._registered = {**FORMAT3_NODES, **registered}
        self.classes: dict[str, type[Node]] = {**(assumed or {}), **self._registered}
        self.tags: dict[str, str] = {}
        """The kinds that the trees themselves give, as in `<Action ID="...">`."""
        self.declared: dict[str, bool] = {}
        """The IDs that mean a stand-in, each with whether its declaration is trusted."""

    def declare(self, models: Iterable[NodeSpec], trusted: bool) -> None:
        """Take in a palette. An earlier declaration of an ID stands, and so does a plugin's class.

        A palette that the user names is `trusted`. The copy that an editor leaves in a tree file
        is not, since BehaviorTree.CPP never reads it and so it goes out of date unnoticed.
        """
        for model in models:
            name = model.attributes.get("ID")
            if not name or name in self.declared:
                continue
            known, cls = self.classes.get(name), None
            if name not in self._registered:
                cls = stand_in(model, known)
            elif name in BUILT_IN and trusted:
                cls = extended(BUILT_IN[name], model)
            if cls is not None:
                self.classes[name], self.declared[name] = cls, trusted

    def forget_namesakes(self, specs: Iterable[NodeSpec], formats: Mapping[str, object]) -> None:
        """Treat an ID as unknown if the tree's own project plainly means another node by it."""
        unsure = {*self.classes.keys() - self._registered.keys(), *_OUR_OWN} - self.declared.keys()
        judged = set()
        for spec in specs:
            # Format 3 had no Sleep, so many projects wrote one.
            if spec.id in unsure or (spec.id == "Sleep" and formats[spec.file] != "4"):
                cls, shape = (
                    self.classes.get(spec.id),
                    (spec.id, bool(spec.children), *spec.attributes),
                )
                if cls is not None and shape not in judged and not _fits(spec, cls):
                    del self.classes[spec.id]
                judged.add(shape)

    def is_exact(self, name: str) -> bool:
        """Tell whether this ID's class is the real one, whose ports say all that it does."""
        guessed = self.allow_unknown and name not in self._registered
        return name in self.classes and name not in self.declared and not guessed

    def kind(self, spec: NodeSpec) -> str:
        """Return a node's kind, going by its shape if nothing declares it."""
        if spec.id in self.classes:
            return self.classes[spec.id].node_kind
        by_shape = ("Action", "Decorator", "Control")[min(len(spec.children), 2)]
        return self.tags.get(spec.id, by_shape)


def _fits(spec: NodeSpec, cls: type[Node]) -> bool:
    """Tell whether a node has this class's shape and ports, but for slips in their spelling."""
    given = [name for name in spec.attributes if name not in ("name", "on_resume")]
    strange = [name for name in given if not name.startswith("_") and not cls.find_port(name)]
    missing = [name for name, port in cls.ports.items() if port.required and name not in given]
    return (
        bool(spec.children) == (cls.child_count[1] != 0)
        and len(missing) <= len(strange) <= 2
        and all(did_you_mean(name, cls.ports, cutoff=0.85) for name in strange)
    )
