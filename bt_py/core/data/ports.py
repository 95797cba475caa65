"""Ports: declared once on a node class, and bound to a literal or a blackboard entry at load."""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.feed import Feed
from bt_py.core.data.values import Enums, PortType, port_type
from bt_py.core.errors import TreeError, did_you_mean

if TYPE_CHECKING:
    from bt_py.core.engine.node import Node

T = TypeVar("T")
_IMMUTABLE = (bool, int, float, str, Enum, type(None))


def pointed_key(text: str, port_name: str) -> str | None:
    """Return the key that `{key}` or `{=}` points to, or None for a literal."""
    text = text.strip()
    if len(text) < 3 or text[0] != "{" or text[-1] != "}":
        return None
    key = text[1:-1].strip()
    return port_name if key == "=" else key


class Port(Generic[T]):
    """What inputs and outputs share.

    `default` stands in for an attribute that the tree leaves out; it may be a `{key}`.
    An `optional` input also gives its default (or None) while its key has no value.
    `name` is the attribute in the tree, where that differs from the Python name.
    """

    direction: ClassVar[str]
    """`input`, `output` or `inout`."""
    family: ClassVar[bool] = False
    """Whether the port also takes attributes named `<name>.<anything>`."""

    def __init__(
        self,
        kind: type[T] | PortType[T] = object,  # type: ignore[assignment]
        *,
        default: Any = MISSING,
        name: str = "",
        description: str = "",
        optional: bool = False,
    ) -> None:
        self.type = port_type(kind)
        self.default = None if optional and default is MISSING else default
        self.name = name
        self.description = description
        self.optional = optional
        self.attribute = name

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.attribute = attribute
        self.name = self.name or attribute

    @property
    def required(self) -> bool:
        """Whether a tree must give this port."""
        return self.default is MISSING and self.direction != "output"

    def check(self, text: str, enums: Enums) -> None:
        """Raise ValueError if a tree may not give the port this text."""
        if pointed_key(text, self.name) is None:
            self.type.convert(text, enums)

    def reads(self, text: str, enums: Enums) -> Collection[str]:
        """Return the keys that a node reads when the port has this text."""
        key = pointed_key(text, self.name)
        return () if key is None or self.direction == "output" else (key,)

    def writes(self, text: str, enums: Enums) -> Collection[str]:
        """Return the keys that a node writes when the port has this text."""
        key = pointed_key(text, self.name)
        return () if key is None or self.direction == "input" else (key,)

    def bind(self, node: Node, text: str | None) -> None:
        """Connect the port of one node. `text` is None if the tree leaves it out."""
        if text is None and isinstance(self.default, str):
            text = self.default
        key = None if text is None else pointed_key(text, self.name)
        if key is not None:
            node.bindings[self.attribute] = node.blackboard.entry(key)
        elif text is not None:
            self._bind_literal(node, text)

    def refresh(self, node: Node) -> None:
        """Drop anything that the node has put in the way of its bound port."""

    def _bind_literal(self, node: Node, text: str) -> None:
        self.check(text, node.context.enums)
        node.bindings[self.attribute] = Entry("", text)

    def _convert(self, node: Node, value: Any) -> T:
        try:
            return self.type.convert(value, node.context.enums)
        except ValueError as error:
            raise TreeError(f"port '{self.name}': {error}") from None

    def _read(self, node: Node, entry: Entry | None) -> Any:
        value = MISSING if entry is None else entry.get()
        if value is not MISSING:
            return self._convert(node, value)
        if entry is not None and not self.optional:
            raise TreeError(f"port '{self.name}' reads '{entry.key}', which has no value")
        if self.default is MISSING:
            raise TreeError(f"port '{self.name}' has no value and no default")
        if self.default is None or pointed_key(str(self.default), self.name):
            return None
        return self._convert(node, self.default)


class Input(Port[T]):
    """A value that the node reads as `self.<name>`, converted to the port's type."""

    direction = "input"

    def refresh(self, node: Node) -> None:
        try:
            delattr(node, self.attribute)
        except AttributeError:
            pass

    def _bind_literal(self, node: Node, text: str) -> None:
        value = self.type.convert(text, node.context.enums)
        if isinstance(value, _IMMUTABLE):
            setattr(node, self.attribute, value)
        else:
            node.bindings[self.attribute] = Entry("", text)

    def __get__(self, node: Node | None, owner: type | None = None) -> T:
        # An input has no __set__, so an attribute on the node hides it. A value is left there
        # until its entry is next written, which makes most reads a plain attribute look-up.
        if node is None:
            return self  # type: ignore[return-value]
        entry = node.bindings.get(self.attribute)
        held = MISSING if entry is None else entry.value
        value: T = self._read(node, entry)
        if entry is None:
            if isinstance(value, _IMMUTABLE):
                setattr(node, self.attribute, value)
        elif held is not MISSING and (value is held or isinstance(value, _IMMUTABLE)):
            setattr(node, self.attribute, value)
            entry.copies.append((node, self.attribute))
            if entry.value is not held:  # another thread wrote meanwhile
                entry.drop_copies()
        return value


class InOut(Port[T]):
    """A value that the node both reads and assigns as `self.<name>`."""

    direction = "inout"

    def __get__(self, node: Node | None, owner: type | None = None) -> T:
        if node is None:
            return self  # type: ignore[return-value]
        value: T = self._read(node, node.bindings.get(self.attribute))
        return value

    def __set__(self, node: Node, value: T) -> None:
        entry = node.bindings.get(self.attribute)
        if entry is None:
            entry = node.bindings[self.attribute] = Entry(self.name)
        entry.set(self._convert(node, value))


class Output(InOut[T]):
    """A value that the node assigns as `self.<name>`. It goes nowhere unless given a `{key}`."""

    direction = "output"

    def check(self, text: str, enums: Enums) -> None:
        if text.strip() and pointed_key(text, self.name) is None:
            raise ValueError(f'an output needs a key in braces, as in "{{{text.strip()}}}"')

    def _bind_literal(self, node: Node, text: str) -> None:
        self.check(text, node.context.enums)


class KeyInput(Input[Entry]):
    """Names an entry, as `key` or `{key}`, which must be a Feed if `fed`. The node gets it."""

    def __init__(self, *, fed: bool = False, description: str = "") -> None:
        super().__init__(PortType("key", lambda value, _: value), description=description)
        self.fed = fed

    def _key(self, text: str) -> str:
        return pointed_key(text, self.name) or text.strip()

    def check(self, text: str, enums: Enums) -> None:
        if not self._key(text):
            raise ValueError("expected the name of a key, got nothing")

    def reads(self, text: str, enums: Enums) -> Collection[str]:
        return (self._key(text),)

    def bind(self, node: Node, text: str | None) -> None:
        if text is not None:
            self.check(text, node.context.enums)
            entry = node.blackboard.entry(self._key(text))
            if self.fed and not isinstance(entry, Feed):
                hint = did_you_mean(entry.key, node.blackboard.feeds)
                raise ValueError(f"no topic feeds '{entry.key}' (topics.{entry.key}.topic){hint}")
            setattr(node, self.attribute, entry)
