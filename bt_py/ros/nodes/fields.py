"""Ports that reach into a message: `goal.pose.position.x="{x}"`, `result.error_code="{code}"`."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

from bt_py.core.data.angles import ANGLES, AXES
from bt_py.core.data.arguments import Argument, Constant, Key
from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import Output, Port, PortOwner
from bt_py.core.data.values import Enums, PortType
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.ros.resources import FieldReader, resources_of
from bt_py.ros.topics.scope import MessageScope, MessageTest
from bt_py.script import Program, parse
from bt_py.script.text import read_text
from bt_py.transport.messages import FieldPath, MessageKind

_FIELDS: PortType[Any] = PortType("fields", lambda value, _: value)


class _Family(Port[Any]):
    family = True

    def __init__(self, name: str, description: str) -> None:
        super().__init__(_FIELDS, name=name, default=None, description=description)

    def bind(self, node: PortOwner, argument: Argument | None) -> None:
        """Leave it to `attach`, since the message's type is not known yet."""

    def _given(
        self, node: Node, kind: MessageKind, use: Callable[[str, FieldPath, Argument], None]
    ) -> None:
        names = [name for name in node.spec.ports if node.find_port(name) is self]
        # A whole comes before its parts. Pitch comes last, since a steep one mixes roll and yaw.
        for name in sorted(names, key=lambda name: (name.count("."), name.endswith(".rpy.1"))):
            try:
                use(name, FieldPath(kind, name.partition(".")[2]), node.spec.ports[name])
            except ValueError as error:
                raise TreeError(f"port '{name}': {error}") from None


class FieldInputs(_Family):
    """The attributes that fill an outgoing message."""

    direction = "input"

    def parse(self, attribute: str, text: str) -> Argument:
        return read_text(text, attribute.rpartition(".")[2])

    def check(self, argument: Argument, enums: Enums) -> None:
        """Accept anything: only `attach` knows the field's type."""

    def attach(self, node: Node, kind: MessageKind) -> Callable[[], Any]:
        """Check the node's attributes against `kind`, and return a function that makes one.

        That function raises ValueError if a blackboard value does not fit its field.
        """
        enums = node.context.enums
        parts: list[tuple[str, FieldPath, Callable[[], Any], bool]] = []
        whole: set[tuple[str, ...]] = set()

        def use(name: str, path: FieldPath, argument: Argument) -> None:
            steps = tuple(path.steps)
            _refuse_angles_with_axes(path, whole)
            shared = any(steps[:length] in whole for length in range(len(steps)))
            whole.add(steps)
            if isinstance(argument, Key):
                reader = FieldReader(node, name, node.blackboard.entry(argument.name), path)
                resources_of(node.context).field_readers.append(reader)
            parts.append((name, path, _source(node, name, path, argument), shared))

        def make() -> Any:
            message = kind.blank()
            for name, path, read, shared in parts:
                try:
                    message = path.put(message, path.convert(read(), enums), shared)
                except ValueError as error:
                    raise ValueError(f"{name}: {error}") from None
            return message

        self._given(node, kind, use)
        return make

    def sources(self, node: Node, kind: MessageKind) -> dict[str, Callable[[], Any]]:
        """Return, for each of the node's attributes, a function that gives its value as it is."""
        found = {}

        def use(name: str, path: FieldPath, argument: Argument) -> None:
            found[name] = _source(node, name, path, argument)

        self._given(node, kind, use)
        return found


def _refuse_angles_with_axes(path: FieldPath, given: Collection[tuple[str, ...]]) -> None:
    """Raise ValueError if one quaternion is set in both ways, which gives neither's turn."""
    for at, step in enumerate(path.steps):
        if path.kinds[at].is_quaternion:
            for other in AXES if step in ANGLES else ANGLES:
                if (*path.steps[:at], other) in given:
                    raise ValueError(f"give either {step} or {other}; an angle sets x, y, z and w")


def means_now(path: FieldPath, constant: Constant) -> bool:
    """Tell whether a field is a time that is given as `now`."""
    is_time = getattr(path.kinds[-1], "name", "") == "builtin_interfaces/msg/Time"
    return is_time and constant.text == "now"


def _source(node: Node, name: str, path: FieldPath, argument: Argument) -> Callable[[], Any]:
    if isinstance(argument, Key):
        entry = node.blackboard.entry(argument.name)

        def read() -> Any:
            value = entry.get()
            if value is MISSING:
                raise TreeError(f"port '{name}' reads '{argument.name}', which has no value")
            return value

        return read
    assert isinstance(argument, Constant)
    if means_now(path, argument):
        return resources_of(node.context).stamp
    path.convert(argument.value, node.context.enums)
    return lambda: argument.value


class FieldOutputs(_Family):
    """The attributes that copy fields of an incoming message to the blackboard."""

    direction = "output"

    def check(self, argument: Argument, enums: Enums) -> None:
        Output().check(argument, enums)

    def attach(self, node: Node, kind: MessageKind) -> list[tuple[FieldPath, Entry]]:
        """Check the node's attributes against `kind`, and return what `store` needs."""
        targets = []

        def use(name: str, path: FieldPath, argument: Argument) -> None:
            self.check(argument, {})
            if isinstance(argument, Key):
                entry = node.blackboard.entry(argument.name)
                entry.has_writer = True
                targets.append((path, entry))

        self._given(node, kind, use)
        return targets


def store(message: Any, targets: list[tuple[FieldPath, Entry]]) -> None:
    """Copy fields to their entries. An item that a list lacks empties its entry."""
    for path, entry in targets:
        try:
            entry.set(path.get(message))
        except ValueError:
            entry.set(MISSING)


class MessageScript(Port[Any]):
    """A condition script whose names are a message's fields and constants; `@key` is the root's."""

    direction = "input"

    def __init__(self, *, name: str, default: Any = MISSING, description: str) -> None:
        kind: PortType[Any] = PortType("script", lambda value, _: parse(value))
        super().__init__(kind, name=name, default=default, description=description)

    def parse(self, attribute: str, text: str) -> Argument:
        return parse(text)

    def check(self, argument: Argument, enums: Enums) -> None:
        if not isinstance(argument, Program):
            raise ValueError(f"expected a script, got '{argument.text}'")
        argument.check()
        if any(not key.startswith("@") for key in argument.writes()):
            raise ValueError("it cannot assign to a message's field; to compare, write ==")

    def reads(self, argument: Argument, enums: Enums) -> Collection[str]:
        keys = argument.reads(enums) if isinstance(argument, Program) else ()
        return [key for key in keys if key.startswith("@")]

    def writes(self, argument: Argument) -> Collection[str]:
        return argument.writes() if isinstance(argument, Program) else ()

    def bind(self, node: PortOwner, argument: Argument | None) -> None:
        """Leave it to `attach`, since the message's type is not known yet."""

    def attach(self, node: Node, kind: MessageKind, source: Entry) -> MessageTest | None:
        """Bind the script, if the node has one, to the message that `source` will hold."""
        script = self.argument(node.spec.ports)
        if not isinstance(script, Program):
            return None
        try:
            return MessageTest(
                script, MessageScope(kind, source, node.blackboard), node.context.enums
            )
        except ValueError as error:
            raise TreeError(f"port '{self.name}': {error}") from None
