"""The mistakes that show in one node alone: its ID, attributes and number of children."""

from __future__ import annotations

from functools import lru_cache
from itertools import islice
from typing import Any

from bt_py.core.data.ports import Port
from bt_py.core.data.values import Enums
from bt_py.core.engine.base_nodes import ON_RESUME, StatefulAction
from bt_py.core.engine.guards import CONDITIONS
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.model import RUN_WITHOUT_DATA, Argument, Constant, NodeDef
from bt_py.loader.building import UNWRITTEN
from bt_py.loader.catalog import Catalog
from bt_py.loader.codes import Code
from bt_py.loader.problems import Report
from bt_py.loader.reading.elements import KINDS
from bt_py.loader.reading.format3 import RENAMED_NODES, RENAMED_PORTS
from bt_py.loader.reading.linking import Model

_SPECIAL = {name[1:].casefold(): name for name in (*CONDITIONS, "_autoremap", RUN_WITHOUT_DATA)}
# A real special attribute is among the notes only if it has an error of its own.
_HARMLESS = (
    "_description",
    "_uid",
    "_fullpath",
    "_collapsed",
    "_autoremap",
    RUN_WITHOUT_DATA,
    *CONDITIONS,
)


def misfit(spec: NodeDef, port: Port[Any], value: Any, enums: Enums) -> str | None:
    """Say why this node's port cannot take a value, if it cannot."""
    try:
        converted = port.type.convert(value, enums)
        if spec.cls is not None and spec.children:
            spec.cls.check_port_value(port.name, converted, len(spec.children))
    except Exception as error:
        return _reason(error)
    return None


def _reason(error: Exception) -> str:
    """Word an error from a conversion. The `from_text` of a user's type may raise anything."""
    is_expected = isinstance(error, ValueError | TreeError)
    return str(error) if is_expected else f"{type(error).__name__}: {error}"


class NodeChecks:
    """If `strict`, also reports what a built tree would raise only when it got there.

    BehaviorTree.CPP looks at ports and scripts only in the trees that it builds. So in a tree that
    is never called, a mistake in those is a warning.
    """

    def __init__(self, catalog: Catalog, report: Report, strict: bool) -> None:
        self._catalog, self._report, self._strict = catalog, report, strict
        self._verdicts: dict[tuple[str, str, int], tuple[Code, str] | None] = {}
        self._required: dict[type[Node], list[str]] = {}
        self._unwritten: set[type[Node]] = set()
        self._in_use = True

    def check(self, model: Model) -> None:
        """Report the mistakes in each node."""
        for in_use, specs in ((True, model.used), (False, model.unused)):
            self._in_use = in_use
            for spec in specs:
                self._check_node(spec)
                if spec.notes:  # an attribute that could not be parsed is among them
                    for code, mistake in model.mistakes.get(id(spec), ()):
                        self._mistake(spec, code, mistake)

    def _check_node(self, spec: NodeDef) -> None:
        cls = spec.cls
        if cls is None:
            self._unknown_node(spec)
        elif spec.call is None:
            self._count_children(spec, cls)
            if cls.unwritten and cls not in self._unwritten:
                self._unwritten.add(cls)
                self._report.warn(Code.UNWRITTEN_NODE, spec, UNWRITTEN)
            if self._strict and cls.ports:
                self._foresee(spec, cls)
        for name, argument in spec.ports.items():
            key = spec.id, name, id(argument)  # equal attributes share one argument
            if key not in self._verdicts:
                self._verdicts[key] = self._judge_port(spec, name, argument)
            if verdict := self._verdicts[key]:
                self._class_mistake(spec, *verdict)
        if spec.conditions or spec.notes or spec.on_resume is not None:
            self._check_special_attributes(spec)

    def _mistake(self, spec: NodeDef, code: Code, message: str) -> None:
        self._report.error_if_used(code, self._in_use, spec, message)

    def _class_mistake(
        self, spec: NodeDef, code: Code, message: str, even_if_unused: bool = False
    ) -> None:
        """Report what is a mistake only if the node's class is what we take it to be."""
        if self._catalog.declared.get(spec.id) is False:
            self._report.warn(
                code, spec, f"{message} (going by the <TreeNodesModel>, which may be old)"
            )
        else:
            self._report.error_if_used(code, self._in_use or even_if_unused, spec, message)

    def _unknown_node(self, spec: NodeDef) -> None:
        if spec.id in KINDS:
            self._report.error(Code.UNKNOWN_NODE, spec, "needs an ID, which names the node")
        elif not self._catalog.allow_unknown:
            hint = self._report.hint(spec.id, self._catalog.classes)
            if spec.id in RENAMED_NODES:
                hint = f"; format 4 calls it '{RENAMED_NODES[spec.id]}'"
            if spec.id in self._catalog.absent:
                hint = f"; {self._catalog.absent[spec.id]}"
            self._report.error(
                Code.UNKNOWN_NODE, spec, f"unknown node{hint or '; is its plugin loaded?'}"
            )

    def _count_children(self, spec: NodeDef, cls: type[Node]) -> None:
        if self._strict or cls.node_kind != "Control" or not spec.children:
            try:
                cls.check_child_count(len(spec.children))
            except ValueError as error:
                self._class_mistake(spec, Code.CHILD_COUNT, str(error), even_if_unused=True)

    def _foresee(self, spec: NodeDef, cls: type[Node]) -> None:
        if cls not in self._required:
            self._required[cls] = [name for name, port in cls.ports.items() if port.required]
        for name in self._required[cls]:
            given = name in spec.ports or name in spec.notes
            if not given and not self._misspelt(spec, cls, name):
                self._mistake(spec, Code.MISSING_PORT, f"the port '{name}' is required")
        for name, argument in spec.ports.items() if spec.children else ():
            if isinstance(argument, Constant) and not self._judge_port(spec, name, argument):
                port = cls.find_port(name)
                if problem := port and misfit(spec, port, argument.value, self._catalog.enums):
                    self._class_mistake(spec, Code.BAD_VALUE, f"port '{name}': {problem}")

    def _misspelt(self, spec: NodeDef, cls: type[Node], port: str) -> bool:
        """Tell whether an unknown attribute, which gets an error of its own, stands for a port."""
        unknown = [name for name in spec.ports if not cls.find_port(name)]
        return bool(self._report.hint(port, unknown))

    def _check_special_attributes(self, spec: NodeDef) -> None:
        for name, script in spec.conditions.items():
            try:
                script.check()
            except ValueError as error:
                self._mistake(spec, Code.BAD_SCRIPT, f"{name}: {error}")
        for name in spec.notes:
            if hint := _misspelt_special(name):
                self._mistake(spec, Code.UNKNOWN_ATTRIBUTE, hint)
        allows = spec.notes.get(RUN_WITHOUT_DATA, "")
        if allows.strip().lower() not in ("", "true", "false", "1", "0"):
            message = f"{RUN_WITHOUT_DATA}: expected true or false, got '{allows}'"
            self._mistake(spec, Code.BAD_VALUE, message)
        if spec.on_resume is not None and spec.cls is not None:
            if not issubclass(spec.cls, StatefulAction):
                self._class_mistake(
                    spec, Code.UNKNOWN_PORT, self._unknown_port(spec, spec.cls, "on_resume")
                )
            elif spec.on_resume not in ON_RESUME:
                wanted = " or ".join(ON_RESUME)
                self._class_mistake(
                    spec, Code.BAD_VALUE, f"on_resume: expected {wanted}, got '{spec.on_resume}'"
                )

    def _judge_port(self, spec: NodeDef, name: str, argument: Argument) -> tuple[Code, str] | None:
        """Say what is wrong with one port, if anything is."""
        if spec.cls is None or spec.call:
            hint = _misspelt_special(name)
            return (Code.UNKNOWN_ATTRIBUTE, hint) if hint else None
        port = spec.cls.find_port(name)
        if port is None:
            return Code.UNKNOWN_PORT, self._unknown_port(spec, spec.cls, name)
        try:
            port.check(argument, self._catalog.enums)
        except Exception as error:
            code = Code.BAD_SCRIPT if port.type.name == "script" else Code.BAD_VALUE
            return code, f"port '{name}': {_reason(error)}"
        return None

    def _unknown_port(self, spec: NodeDef, cls: type[Node], name: str) -> str:
        if name in cls.absent_ports:
            return f"unknown port '{name}'; {cls.absent_ports[name]}"
        head, dot, path = name.partition(".")
        families = [key for key, port in cls.ports.items() if port.family]
        if dot and self._report.hint(head, families):
            hint = self._report.hint(name, [f"{key}.{path}" for key in families])
        else:
            hint = self._report.hint(name, [*cls.ports, "name", *CONDITIONS])
        if RENAMED_PORTS.get(name) in cls.ports:
            hint = f"; format 4 calls it '{RENAMED_PORTS[name]}'"
        listing = (
            f"; its ports are {', '.join(islice(cls.ports, 20))}" if cls.ports else "; it has none"
        )
        return f"unknown port '{name}'{hint or listing}"


def _misspelt_special(name: str) -> str | None:
    meant = _meant_special(name)
    return meant and f"unknown attribute '{name}'; did you mean '{meant}'?"


@lru_cache(maxsize=1024)
def _meant_special(name: str) -> str | None:
    """Return the `_skipIf`-like attribute that this was meant to be, if any."""
    bare = name.replace("_", "").casefold()
    if not name.startswith("_"):
        return _SPECIAL.get(bare) if "_" not in name and bare not in ("post", "while") else None
    if name in _HARMLESS:
        return None
    if name == "__shared_blackboard":
        return "_autoremap"
    from difflib import get_close_matches

    close = get_close_matches(bare[:40], _SPECIAL, n=1, cutoff=0.75)
    return _SPECIAL[close[0]] if close else None
