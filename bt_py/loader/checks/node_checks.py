"""The mistakes that show in one node alone: its ID, attributes and number of children."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from bt_py.core.context import NodeSpec
from bt_py.core.data.values import parse_number
from bt_py.core.engine.base_nodes import ON_RESUME, StatefulAction
from bt_py.core.engine.guards import POST_CONDITIONS, PRE_CONDITIONS
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.loader.catalog import Catalog
from bt_py.loader.problems import Report
from bt_py.loader.reading.format3 import RENAMED_NODES, RENAMED_PORTS
from bt_py.loader.reading.library import KINDS
from bt_py.loader.reading.remapping import TRUTH
from bt_py.nodes.controls import Parallel, ParallelAll
from bt_py.script import parse

CONDITIONS = (*PRE_CONDITIONS, *POST_CONDITIONS)
_SPECIAL = {name[1:].casefold(): name for name in (*CONDITIONS, "_autoremap")}
_EDITOR_ATTRIBUTES = ("_description", "_uid", "_fullpath", "_collapsed", "_format3")


class NodeChecks:
    """With `thorough`, also reports what a built tree would raise only when it got there."""

    def __init__(self, catalog: Catalog, report: Report, thorough: bool) -> None:
        self._catalog, self._report, self._thorough = catalog, report, thorough
        self._verdicts: dict[tuple[str, str, str], str | None] = {}
        self._required: dict[type[Node], list[str]] = {}

    def check(self, specs: Iterable[NodeSpec]) -> None:
        """Report the mistakes in each of these nodes."""
        classes = self._catalog.classes
        for spec in specs:
            cls = classes.get(spec.id)
            if cls is None:
                self._unknown_node(spec)
            elif spec.id != "SubTree":
                self._count_children(spec, cls)
                if self._thorough:
                    self._foresee(spec, cls)
            for name, text in spec.attributes.items():
                if name != "name":
                    key = spec.id, name, text
                    if key not in self._verdicts:
                        self._verdicts[key] = self._attribute(spec, cls, name, text)
                    if verdict := self._verdicts[key]:
                        self._mistake(spec, verdict, by_class=not name.startswith("_"))

    def _mistake(self, spec: NodeSpec, message: str, by_class: bool = True) -> None:
        if by_class and self._catalog.declared.get(spec.id) is False:
            self._report.warn(spec, f"{message} (going by the <TreeNodesModel>, which may be old)")
        else:
            self._report.error(spec, message)

    def _unknown_node(self, spec: NodeSpec) -> None:
        if spec.id in KINDS:
            self._report.error(spec, "needs an ID, which names the node")
        elif not self._catalog.allow_unknown:
            hint = self._report.hint(spec.id, self._catalog.classes)
            if spec.id in RENAMED_NODES:
                hint = f"; format 4 calls it '{RENAMED_NODES[spec.id]}'"
            self._report.error(spec, f"unknown node{hint or '; is its plugin loaded?'}")

    def _count_children(self, spec: NodeSpec, cls: type[Node]) -> None:
        if self._thorough or cls.node_kind != "Control" or not spec.children:
            try:
                cls.check_child_count(len(spec.children))
            except ValueError as error:
                self._mistake(spec, str(error))

    def _foresee(self, spec: NodeSpec, cls: type[Node]) -> None:
        if cls not in self._required:
            self._required[cls] = [name for name, port in cls.ports.items() if port.required]
        for name in self._required[cls]:
            if name not in spec.attributes and not self._misspelt(spec, cls, name):
                self._report.error(spec, f"the port '{name}' is required")
        if issubclass(cls, Parallel | ParallelAll) and spec.children:
            for name in cls.ports:
                count = parse_number(spec.attributes.get(name, ""))
                if count is not None and count > len(spec.children):
                    message = f"{name} is {count}, more than its children ({len(spec.children)})"
                    self._report.error(spec, message)

    def _misspelt(self, spec: NodeSpec, cls: type[Node], port: str) -> bool:
        """Tell whether an unknown attribute, which gets an error of its own, stands for a port."""
        others = [name for name in spec.attributes if name != "name" and name[0] != "_"]
        return bool(self._report.hint(port, [name for name in others if not cls.find_port(name)]))

    def _attribute(
        self, spec: NodeSpec, cls: type[Node] | None, name: str, text: str
    ) -> str | None:
        """Say what is wrong with one attribute, if anything is."""
        port = cls.find_port(name) if cls else None
        try:
            if port:
                port.check(text, self._catalog.enums)
            elif name in CONDITIONS:
                parse(text).check()
            elif name == "_autoremap":
                TRUTH.convert(text, {})
            elif name == "on_resume" and cls and issubclass(cls, StatefulAction):
                if text not in ON_RESUME:
                    raise ValueError(f"expected {' or '.join(ON_RESUME)}, got '{text}'")
            else:
                return self._other_attribute(spec, cls, name)
        except (ValueError, TreeError) as error:
            return f"port '{name}': {error}" if port else f"{name}: {error}"
        except Exception as error:  # from the `from_text` of a user's type
            return f"port '{name}': {type(error).__name__}: {error}"
        return None

    def _other_attribute(self, spec: NodeSpec, cls: type[Node] | None, name: str) -> str | None:
        if name.startswith("_") or cls is None or spec.id == "SubTree":
            meant = _misspelt_special(name)
            return meant and f"unknown attribute '{name}'; did you mean '{meant}'?"
        head, dot, path = name.partition(".")
        families = [key for key, port in cls.ports.items() if port.family]
        if dot and self._report.hint(head, families):
            hint = self._report.hint(name, [f"{key}.{path}" for key in families])
        else:
            hint = self._report.hint(name, [*cls.ports, "name", *CONDITIONS])
        if spec.id == "Parallel" and name in RENAMED_PORTS:
            hint = f"; format 4 calls it '{RENAMED_PORTS[name]}'"
        listing = (
            f"; its ports are {', '.join(islice(cls.ports, 20))}" if cls.ports else "; it has none"
        )
        return f"unknown port '{name}'{hint or listing}"


def _misspelt_special(name: str) -> str | None:
    """Return the `_skipIf`-like attribute that this was meant to be, if any."""
    bare = name.replace("_", "").casefold()
    if not name.startswith("_"):
        return _SPECIAL.get(bare) if "_" not in name and bare not in ("post", "while") else None
    if name in _EDITOR_ATTRIBUTES:
        return None
    if name == "__shared_blackboard":
        return "_autoremap"
    from difflib import get_close_matches

    close = get_close_matches(bare[:40], _SPECIAL, n=1, cutoff=0.75)
    return _SPECIAL[close[0]] if close else None
