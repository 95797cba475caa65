"""Ports: declared once on a node class, and bound to a literal or a blackboard entry at load."""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

from bt_py.core.context import Context
from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.feed import UNKNOWN, Feed
from bt_py.core.data.values import Enums, PortType, port_type
from bt_py.core.errors import TreeError, did_you_mean

T = TypeVar("T")
_IMMUTABLE = (bool, int, float, str, Enum, type(None))


def pointed_key(text: str, port_name: str) -> str | None:
    """Return the key that `{key}` or `{=}` points to, or None for a literal."""
    text = text.strip()
    if len(text) < 3 or text[0] != "{" or text[-1] != "}":
        return None
    key = text[1:-1].strip()
    return port_name if key == "=" else key


class PortOwner(Protocol):
    """A node, as its ports see it. `bindings` has an entry for each port's attribute."""

    context: Context
    blackboard: Blackboard

    @property
    def bindings(self) -> dict[str, Entry]: ...


class Fixed(Entry):
    """What a port is bound to if its value is known at load, and needs no more conversion."""

    __slots__ = ()


class _Overridden(Entry):
    """A value that a node has assigned to its input. It lasts until the source changes."""

    __slots__ = ("_assigned", "source")

    def __init__(self, source: Entry, assigned: Any) -> None:
        super().__init__(source.key)
        self.source: Entry = source.source if isinstance(source, _Overridden) else source
        self._assigned, self.version = assigned, self.source.version

    def get(self) -> Any:
        value = self.source.get()
        is_current = self.source.stamp() >= 0 and self.source.version == self.version
        return self._assigned if is_current else value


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

    def bind(self, node: PortOwner, text: str | None) -> None:
        """Connect the port of one node. `text` is None if the tree leaves it out."""
        if text is None and isinstance(self.default, str):
            text = self.default
        key = None if text is None else pointed_key(text, self.name)
        entry = self._constant(node, text) if key is None else node.blackboard.entry(key)
        node.bindings[self.attribute] = entry

    def _constant(self, node: PortOwner, text: str | None) -> Entry:
        """Return the entry for a port that is given a literal, or nothing."""
        if text is not None:
            self.check(text, node.context.enums)
        return Entry("", MISSING if text is None or self.direction == "output" else text)

    def _convert(self, node: PortOwner, value: Any) -> T:
        try:
            return self.type.convert(value, node.context.enums)
        except ValueError as error:
            raise TreeError(f"port '{self.name}': {error}") from None


class _Readable(Port[T], property):
    """A port that is a property of the node. Each read gives its entry's current value."""

    def __set_name__(self, owner: type, attribute: str) -> None:
        super().__set_name__(owner, attribute)
        exact = self.type.exact

        def read(node: PortOwner) -> Any:
            entry = node.bindings[attribute]
            if type(entry.value) is exact or type(entry) is Fixed:
                return entry.value
            return self._read(node, entry)

        property.__init__(self, read)

    if TYPE_CHECKING:

        def __get__(self, node: Any, owner: type | None = None) -> T: ...  # type: ignore[override]

    def __copy__(self) -> Port[T]:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _read(self, node: PortOwner, entry: Entry) -> Any:
        value = entry.get()
        if value is UNKNOWN:
            return value if self.type.name == "float" else None
        if value is not MISSING:
            return self._convert(node, value)
        if entry.key and not self.optional:
            raise TreeError(f"port '{self.name}' reads '{entry.key}', which has no value")
        if self.default is MISSING:
            raise TreeError(f"port '{self.name}' has no value and no default")
        if self.default is None or pointed_key(str(self.default), self.name):
            return None
        return self._convert(node, self.default)


class Input(_Readable[T]):
    """A value that the node reads as `self.<name>`, converted to the port's type."""

    direction = "input"

    def __set__(self, node: PortOwner, value: T) -> None:
        source = node.bindings[self.attribute]
        node.bindings[self.attribute] = (
            _Overridden(source, value) if source.key else Fixed("", value)
        )

    def _constant(self, node: PortOwner, text: str | None) -> Entry:
        entry = Entry("", MISSING if text is None else text)
        if text is None and self.required:
            return entry
        value = self._read(node, entry)
        return (
            Fixed("", value) if isinstance(value, _IMMUTABLE) else entry
        )  # else made at each read


class InOut(_Readable[T]):
    """A value that the node both reads and assigns as `self.<name>`."""

    direction = "inout"

    def __set__(self, node: PortOwner, value: T) -> None:
        node.bindings[self.attribute].set(self._convert(node, value))


class Output(InOut[T]):
    """A value that the node assigns as `self.<name>`. It goes nowhere unless given a `{key}`."""

    direction = "output"

    def check(self, text: str, enums: Enums) -> None:
        if text.strip() and pointed_key(text, self.name) is None:
            raise ValueError(f'an output needs a key in braces, as in "{{{text.strip()}}}"')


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

    def bind(self, node: PortOwner, text: str | None) -> None:
        if text is not None:
            self.check(text, node.context.enums)
            entry = node.blackboard.entry(self._key(text))
            if self.fed and not isinstance(entry, Feed):
                hint = did_you_mean(entry.key, node.blackboard.feeds)
                raise ValueError(f"no topic feeds '{entry.key}' (topics.{entry.key}.topic){hint}")
            node.bindings[self.attribute] = Fixed("", entry)
        else:
            super().bind(node, text)
