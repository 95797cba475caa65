"""From one element to a NodeDef. This is where the text of attributes is parsed."""

from __future__ import annotations

from bt_py.core.data.arguments import read_argument
from bt_py.core.data.values import port_type, typed_number
from bt_py.core.engine.guards import CONDITIONS
from bt_py.core.engine.node import Node
from bt_py.core.model import NOTHING, Argument, Constant, NodeDef, Script, Sharing, SubtreeCall
from bt_py.loader.catalog import Catalog
from bt_py.loader.codes import Code
from bt_py.loader.reading.elements import Element
from bt_py.loader.reading.field_names import with_dots
from bt_py.loader.reading.format3 import FORMAT3_CALL
from bt_py.script import ScriptError, parse


def sharing_of(call: Element) -> Sharing:
    """Read a call's `_autoremap`, or raise ValueError."""
    if not port_type(bool).convert(call.attributes.get("_autoremap", "false"), {}):
        return Sharing.NONE
    return Sharing.ALL if call.tag == FORMAT3_CALL else Sharing.PUBLIC


class Definer:
    """Makes the NodeDefs of one load. An attribute that cannot be parsed becomes a note."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._arguments: dict[tuple[str, str, str], Argument | None] = {}
        self.mistakes: dict[int, list[tuple[Code, str]]] = {}
        """Why those attributes could not be parsed, by the `id()` of their NodeDef."""

    def define(self, element: Element, children: tuple[NodeDef, ...], is_call: bool) -> NodeDef:
        """Describe one node, whose children have been described."""
        tag, attributes, _, file, line, given = element
        node_id = "SubTree" if is_call else tag
        cls = self._catalog.classes.get(node_id)
        call = SubtreeCall(attributes.get("ID", "")) if is_call else None
        if not attributes:
            return NodeDef(node_id, cls, "", NOTHING, NOTHING, children, file, line, call)
        ports: dict[str, Argument] = {}
        conditions: dict[str, Script] = {}
        notes: dict[str, str] = {}
        empty: list[str] = []
        mistakes, on_resume = [], None
        for written, text in attributes.items():
            name = with_dots(cls, written)
            is_left_empty = name != written and not text.strip()  # as Groot2 saves an unused port
            if is_left_empty:
                empty.append(written)
            if name == "name" or (is_call and name == "ID") or is_left_empty:
                continue
            port = cls and cls.find_port(name)
            try:
                if name != written and name in attributes:
                    raise ValueError(f"it is given twice, also as '{written}'")
                if port or not (name.startswith("_") or (name == "on_resume" and not is_call)):
                    argument = given.get(written) or self._argument(tag, cls, name, text, is_call)
                    if argument is None:
                        empty.append(written)
                    else:
                        ports[name] = argument
                elif name in CONDITIONS:
                    conditions[name] = parse(text)
                elif name == "on_resume":
                    on_resume = text
                elif name == "_autoremap" and call:
                    call = call._replace(sharing=sharing_of(element))
                else:
                    notes[name] = text
            except ValueError as error:
                notes[name] = text
                code = Code.BAD_SCRIPT if isinstance(error, ScriptError) else Code.BAD_VALUE
                mistakes.append((code, f"port '{name}': {error}" if port else f"{name}: {error}"))
        definition = NodeDef(
            node_id, cls, attributes.get("name", ""), ports or NOTHING, conditions or NOTHING,
            children, file, line, call, on_resume, notes or NOTHING, tuple(empty),
        )  # fmt: skip
        if mistakes:
            self.mistakes[id(definition)] = mistakes
        return definition

    def _argument(
        self, tag: str, cls: type[Node] | None, name: str, text: str, is_call: bool
    ) -> Argument | None:
        """Parse what a port is given, or return None if that leaves it unset."""
        key = tag, name, text
        if key not in self._arguments:
            argument: Argument | None
            if is_call:
                argument = _passed_to_subtree(name, text, as_number=tag != FORMAT3_CALL)
            elif port := cls and cls.find_port(name):
                argument = None if port.is_unset(name, text) else port.parse(name, text)
            else:
                argument = read_argument(text, name.rpartition(".")[2])
            self._arguments[key] = argument
        return self._arguments[key]


def _passed_to_subtree(name: str, text: str, as_number: bool) -> Argument:
    number = typed_number(text) if as_number and "x" not in text.lower() else None
    return read_argument(text, name) if number is None else Constant(number)
