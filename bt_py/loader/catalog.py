"""Which class each node ID means, for one load."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from bt_py.core.context import NodeSpec
from bt_py.core.node import Node
from bt_py.core.values import Enums
from bt_py.loader.format3_nodes import FORMAT3_NODES
from bt_py.loader.palette import stand_in
from bt_py.nodes import BUILT_IN, navigation

Classes = Mapping[str, type[Node]]
STANDARD_NODES = frozenset(
    name for name, cls in BUILT_IN.items() if cls.__module__ != navigation.__name__
) - {"RateController", "Loop", "IsDataFresh", "WaitForMessage"}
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
        self.registered = {**FORMAT3_NODES, **registered}
        self.enums = enums
        self.allow_unknown = allow_unknown
        self.classes: dict[str, type[Node]] = {**(assumed or {}), **self.registered}
        self.tags: dict[str, str] = {}
        """The kinds that the trees themselves give, as in `<Action ID="...">`."""
        self.declared: dict[str, bool] = {}
        """The IDs that a palette declares, each with whether that palette is to be trusted."""

    def declare(self, models: Iterable[NodeSpec], trusted: bool) -> None:
        """Take in a palette. An earlier declaration of an ID stands."""
        for model in models:
            name = model.attributes.get("ID")
            if name and name not in self.declared:
                cls = stand_in(model, self.classes.get(name), name in self.registered)
                if cls is not None:
                    self.classes[name], self.declared[name] = cls, trusted

    def is_exact(self, name: str) -> bool:
        """Tell whether this ID's class is the real one, whose ports say all that it does."""
        guessed = self.allow_unknown and name not in self.registered
        return name in self.classes and name not in self.declared and not guessed

    def kind(self, spec: NodeSpec) -> str:
        """Return a node's kind, going by its shape if nothing declares it."""
        if spec.id in self.classes:
            return self.classes[spec.id].node_kind
        by_shape = ("Action", "Decorator", "Control")[min(len(spec.children), 2)]
        return self.tags.get(spec.id, by_shape)
