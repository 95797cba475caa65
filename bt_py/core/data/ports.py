"""Ports: declared once on a node class, and bound to a constant or a blackboard entry at load."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from enum import Enum
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

from bt_py.core.context import Context
from bt_py.core.data.arguments import Argument, Constant, Key, read_argument
from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.feed import UNKNOWN, Feed, read_for
from bt_py.core.data.values import Enums, PortType, port_type
from bt_py.core.errors import TreeError, did_you_mean

T = TypeVar("T")
_IMMUTABLE = (bool, int, float, str, Enum, type(None))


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
        self._assigned, self.version = assigned, self._source_version()

    def _source_version(self) -> int:
        return sum(each.version for each in self.source.sources())

    def get(self) -> Any:
        value = self.source.get()
        is_current = self.source.stamp() >= 0 and self._source_version() == self.version
        return self._assigned if is_current else value


class Port(Generic[T]):
    """What inputs and outputs share.

    `default` stands in for an attribute that the tree leaves out; it may be a `{key}`.
    An `optional` input also gives its default (or None) while its key has no value.
    `name` is the attribute in the tree, where that differs from the Python name.
    An input that is `read_once`, as in `__init__`, refuses a key whose value can change.
    """

    direction: ClassVar[str]
    """`input`, `output` or `inout`."""
    family: ClassVar[bool] = False
    """Whether the port also takes attributes named `<name>.<anything>`."""
    names_key_to_write: ClassVar[bool] = False
    """Whether the port's value is the name of a key that the node writes."""

    def __init__(
        self,
        kind: type[T] | PortType[T] | str = object,  # type: ignore[assignment]
        *,
        default: Any = MISSING,
        name: str = "",
        description: str = "",
        optional: bool = False,
        read_once: bool = False,
    ) -> None:
        self.type: PortType[T] = port_type(kind)
        self.default = None if optional and default is MISSING else default
        self.name = name
        self.description = description
        self.optional, self.read_once = optional, read_once
        self.attribute = name

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.attribute = attribute
        self.name = self.name or attribute

    @property
    def required(self) -> bool:
        """Whether a tree must give this port."""
        return self.default is MISSING and self.direction != "output"

    def parse(self, attribute: str, text: str) -> Argument:
        """Read what a tree file gives the port, or raise ValueError."""
        return read_argument(text, attribute.rpartition(".")[2] if self.family else self.name)

    def is_unset(self, attribute: str, text: str) -> bool:
        """Tell whether an attribute only stands for a port left empty, as Groot2 saves those."""
        if text.strip() or self.required or attribute != self.name:
            return False
        if self.default is None or self.direction == "output":
            return True
        try:
            self.check(self.parse(attribute, text), {})
        except Exception:  # a user's `from_text` may raise anything
            return True
        return False

    @cached_property
    def default_argument(self) -> Argument | None:
        """The default, if it is text, which may name a key."""
        return self.parse(self.name, self.default) if isinstance(self.default, str) else None

    def argument(self, given: Mapping[str, Argument]) -> Argument | None:
        """Return what a node with these arguments gives the port, or else `default_argument`."""
        return given.get(self.name) or self.default_argument

    def check(self, argument: Argument, enums: Enums) -> None:
        """Raise ValueError if a tree may not give the port this."""
        if isinstance(argument, Constant):
            self.type.convert(argument.value, enums)

    def reads(self, argument: Argument, enums: Enums) -> Collection[str]:
        """Return the keys that a node reads when the port is given this."""
        return (argument.name,) if isinstance(argument, Key) and self.direction != "output" else ()

    def writes(self, argument: Argument) -> Collection[str]:
        """Return the keys that a node writes when the port is given this."""
        if isinstance(argument, Key):
            return () if self.direction == "input" else (argument.name,)
        return (argument.text,) if self.names_key_to_write else ()

    def bind(self, node: PortOwner, argument: Argument | None) -> None:
        """Connect the port of one node. `argument` is None if it is given nothing."""
        if isinstance(argument, Key):
            entry = node.blackboard.entry(argument.name)
        elif argument is None:
            entry = self._constant(node, MISSING)
        else:
            value = argument.value if isinstance(argument, Constant) else argument.text
            entry = self._constant(node, value)
        node.bindings[self.attribute] = entry
        for source in entry.sources() if self.read_once and entry.key else ():
            if source.value is not MISSING:  # the checks cannot see what Python code writes
                source.listeners += (partial(self._refuse_change, source.value),)
        for key in self.writes(argument) if argument else ():
            node.blackboard.entry(key).has_writer = True

    def _refuse_change(self, first: Any, entry: Entry) -> None:
        if entry.value is not MISSING and entry.value != first:
            raise TreeError(f"port '{self.name}' is read once, so '{entry.key}' cannot change")

    def _constant(self, node: PortOwner, value: Any) -> Entry:
        """Return the entry for a port that is given a constant, or MISSING."""
        if value is not MISSING:
            self.check(Constant(value), node.context.enums)
        return Entry("", MISSING if self.direction == "output" else value)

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
            value = entry.value
            if type(value) is exact or type(entry) is Fixed:
                return value
            return self._read(node, entry)

        property.__init__(self, read)

    if TYPE_CHECKING:

        def __get__(self, node: Any, owner: type | None = None) -> T: ...  # type: ignore[override]

    def __copy__(self) -> Port[T]:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _read(self, node: PortOwner, entry: Entry) -> Any:
        value = entry.value
        if value is MISSING:
            value = read_for(node, node.blackboard, entry)
        if value is UNKNOWN:
            return value if self.type.name == "float" else None
        if value is not MISSING:
            return self._convert(node, value)
        if entry.key and not self.optional:
            raise TreeError(f"port '{self.name}' reads '{entry.key}', which has no value")
        if self.default is MISSING:
            raise TreeError(f"port '{self.name}' has no value and no default")
        if self.default is None or isinstance(self.default_argument, Key):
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

    def _constant(self, node: PortOwner, value: Any) -> Entry:
        entry = Entry("", value)
        if value is MISSING and self.required:
            return entry
        converted = self._read(node, entry)
        # A value that the node could change, such as a list, is made anew for each read.
        return Fixed("", converted) if isinstance(converted, _IMMUTABLE) else entry


class InOut(_Readable[T]):
    """A value that the node both reads and assigns as `self.<name>`."""

    direction = "inout"

    def __set__(self, node: PortOwner, value: T) -> None:
        if not isinstance(value, _IMMUTABLE):  # it may be a part of one of the node's copies
            node.blackboard.feed_copies.pop(node, None)
        node.bindings[self.attribute].set(self._convert(node, value))


class Output(InOut[T]):
    """A value that the node assigns as `self.<name>`. It goes nowhere unless given a `{key}`."""

    direction = "output"

    def check(self, argument: Argument, enums: Enums) -> None:
        if not isinstance(argument, Key) and (text := argument.text.strip()):
            raise ValueError(f'an output needs a key in braces, as in "{{{text}}}"')


class KeyInput(Input[Entry]):
    """Names an entry, as `key` or `{key}`, which must be a Feed if `fed`. The node gets it."""

    def __init__(self, *, fed: bool = False, description: str = "") -> None:
        super().__init__(PortType("key", lambda value, _: value), description=description)
        self.fed = fed

    def parse(self, attribute: str, text: str) -> Argument:
        argument = super().parse(attribute, text)
        is_bare = isinstance(argument, Constant) and text.strip()
        return Key(text.strip(), text) if is_bare else argument

    def check(self, argument: Argument, enums: Enums) -> None:
        if not (isinstance(argument, Key) and argument.name):
            raise ValueError("expected the name of a key, got nothing")

    def bind(self, node: PortOwner, argument: Argument | None) -> None:
        super().bind(node, argument)
        if argument is not None:
            self.check(argument, node.context.enums)
            entry = node.bindings[self.attribute]
            if self.fed and not isinstance(entry, Feed):
                hint = did_you_mean(entry.key, node.blackboard.feeds)
                raise ValueError(f"no topic feeds '{entry.key}' (topics.{entry.key}.topic){hint}")
            node.bindings[self.attribute] = Fixed("", entry)
