"""The values that nodes share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, Final, Protocol

from bt_py.core.errors import NoData, TreeError
from bt_py.core.record import current_tick

MISSING: Final[Any] = type("Missing", (), {"__repr__": lambda _: "MISSING"})()


class Entry:
    """The cell behind one key. Ports and scripts bind to it once, when the tree is built.

    `value` may be read directly as a short cut; if it is MISSING, `get` has the real answer.
    """

    __slots__ = ("has_writer", "key", "listeners", "value", "version")

    def __init__(self, key: str, value: Any = MISSING) -> None:
        self.key = key
        self.value = value
        self.version = int(value is not MISSING)
        self.listeners: tuple[Callable[[Entry], object], ...] = ()
        """Each is called after each write."""
        self.has_writer = False
        """Whether a port or a script that writes it has been bound."""

    def get(self) -> Any:
        """Return the value, or MISSING. A fed entry raises NoData instead of giving MISSING."""
        return self.value

    def peek(self) -> Any:
        """Return what `get` would, for somebody who wants only a part of it. It may be Lazy."""
        return self.get()

    def set(self, value: Any) -> None:
        """Store a value; MISSING empties the entry."""
        self.value = value
        self.version += 1
        for listener in self.listeners:
            listener(self)

    def load(self, value: Any) -> None:
        """Store a value on the program's behalf, also where a tree may not write."""
        self.set(value)

    def refuse_nan(self, value: Any) -> Any:
        """Return a part of this entry's value. A fed entry raises NoData if that is NaN."""
        return value

    def stamp(self) -> int:
        """Return a number that changes with each write, or 0 while there is no value."""
        return 0 if self.value is MISSING else self.version

    def sources(self) -> tuple[Entry, ...]:
        """Return every entry that a read of this one touches, itself first."""
        return (self,)


class Computed(Entry):
    """An entry whose value is worked out from its `inputs` at each read.

    A key may have a dot in its name, so a value that is written to the entry itself comes first.
    """

    __slots__ = ("inputs",)

    def __init__(self, key: str, inputs: Sequence[Entry]) -> None:
        super().__init__(key)
        self.inputs = inputs

    def compute(self, lazily: bool) -> Any:
        """Return the value, or MISSING. It may be Lazy if `lazily`."""
        raise NotImplementedError

    def get(self) -> Any:
        return self.compute(lazily=False) if self.value is MISSING else self.value

    def peek(self) -> Any:
        return self.compute(lazily=True) if self.value is MISSING else self.value

    def stamp(self) -> int:
        if self.value is not MISSING:
            return self.version
        stamps = [each.stamp() for each in self.inputs]
        return sum(stamps) if min(stamps, default=1) > 0 else min(stamps)

    def sources(self) -> tuple[Entry, ...]:
        return (self, *dict.fromkeys(each for it in self.inputs for each in it.sources()))


class Data(Entry):
    """The read-only content of a file. Only the program puts another in its place, with `load`."""

    __slots__ = ("file", "lines")

    def __init__(
        self, key: str, value: Any, file: str, lines: Mapping[tuple[str, ...], int]
    ) -> None:
        super().__init__(key, value)
        self.file = file
        self.lines = lines
        """Where each part is in the file, by the steps that lead to it."""

    def line_of(self, location: tuple[str, ...]) -> int:
        """Return the line of a part, or else of the nearest part around it."""
        ends = range(len(location), -1, -1)
        return next(filter(None, (self.lines.get(location[:end]) for end in ends)), 0)

    def set(self, value: Any) -> None:
        raise TreeError(f"'{self.key}' is the data of {self.file} and cannot be written")

    def load(self, value: Any) -> None:
        self.lines = {}
        super().set(value)


class Formula(Protocol):
    """What the name of a Computed entry says."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys that it reads."""

    def bind(self, key: str, board: Blackboard) -> Entry:
        """Return its entry on a blackboard."""


read_formula: Callable[[str], Formula | None]
"""Parses such a name. `bt_py/__init__.py` sets it, since this layer knows no scripts."""


def _formula(key: str) -> Formula | None:
    is_plain = "." not in key and "[" not in key and "{" not in key
    return None if is_plain else read_formula(key)  # noqa: F821 - it is set on import


class Blackboard(MutableMapping[str, Any]):
    """The keys that one tree or subtree sees. As a mapping it lists its own that have a value.

    `@key` is the root's `key`. Feeds and data are visible, and read-only, on every blackboard.
    A key such as `pose.x`, `parts[i]` or `part {i}` is computed from the keys in its name.
    """

    def __init__(self, keys: Mapping[str, Any] | None = None) -> None:
        """Give each of these keys its Feed, its Data or its first value."""
        given = (keys or {}).items()
        self.data: Mapping[str, Data] = {key: it for key, it in given if isinstance(it, Data)}
        self.feeds: Mapping[str, Entry] = {
            key: it for key, it in given if isinstance(it, Entry) and key not in self.data
        }
        self.root = self
        self.entries = {key: it if isinstance(it, Entry) else Entry(key, it) for key, it in given}
        self.inputs: Collection[str] | None = ()
        """The keys that a mission's goal writes before the first tick. None is any key."""
        self.feed_copies: dict[object, dict[Entry, tuple[int, Any]]] = {}
        """Each node's own copies of fed values, with their stamps. See `read_for`."""
        self.written_by: dict[object, dict[str, None]] = {}
        """The keys that each node has written here without a port."""
        self._parent: Blackboard | None = None
        self._aliases: Mapping[str, str] = {}
        self._autoremap = False
        self._private_keys = True

    def nested(
        self,
        aliases: Mapping[str, str],
        constants: Mapping[str, Any],
        autoremap: bool,
        private_keys: bool = True,
    ) -> Blackboard:
        """Make a subtree's blackboard. `aliases` maps its keys to keys of this one.

        With `autoremap`, its other keys are this one's too, except `private_keys` such as `_x`.
        """
        inner = Blackboard()
        inner.feeds, inner.data = self.feeds, self.data
        inner.root, inner._parent = self.root, self
        inner.entries = {key: Entry(key, value) for key, value in constants.items()}
        inner._aliases, inner._autoremap, inner._private_keys = aliases, autoremap, private_keys
        return inner

    def entry(self, key: str) -> Entry:
        """Return the entry that `key` means here, making an empty one if need be."""
        board, key = self._owner(key)
        entry = board.entries.get(key)
        if entry is None:
            formula = _formula(key)
            entry = board.entries[key] = formula.bind(key, board) if formula else Entry(key)
        return entry

    def may_have_value(self, entry: Entry) -> bool:
        """Tell whether an entry has a value, or is one that the tree or a goal can give one."""
        if entry.has_writer or entry.version or type(entry) is not Entry:
            return True
        inputs = self.root.inputs
        return self.root.entries.get(entry.key) is entry and (inputs is None or entry.key in inputs)

    def unset(self, key: str) -> None:
        """Empty one of this blackboard's own entries, ignoring remapping."""
        entry = self.entries.get(key)
        if entry is not None:
            entry.set(MISSING)

    def _owner(self, key: str) -> tuple[Blackboard, str]:
        """Return the blackboard that has a key's entry, and the name that it has there."""
        parent = self._parent
        if key in self.entries or "{" in key:
            return self, key
        if parent is not None and key in self._aliases:
            return parent._owner(self._aliases[key])
        if key in self.feeds or key in self.data:
            return self.root, key
        if key.startswith("@"):
            outer, name = self.root, key[1:]
        elif parent is not None and self._autoremap and not (self._private_keys and key[:1] == "_"):
            outer, name = parent, key
        else:
            return self, key
        formula = _formula(key)
        if formula and any(self.entry(each) is not outer.entry(each) for each in formula.keys):
            return self, key
        return outer._owner(name)

    def _value(self, key: str) -> Any:
        board, owned = self._owner(key)
        if owned in board.entries and not isinstance(board.entries[owned], Computed):
            return board.entries[owned].get()
        try:
            return board.entry(owned).get() if _formula(owned) else MISSING
        except TreeError:
            return MISSING

    def __getitem__(self, key: str) -> Any:
        value = self._value(key)
        if value is MISSING:
            raise KeyError(key)
        return value

    def __contains__(self, key: object) -> bool:
        """For a node, a key without data raises NoData: it must not pass for one that is unset."""
        tick = current_tick.get()
        if tick is None or tick.active is None:
            return self._has_value(str(key))
        return self._value(str(key)) is not MISSING

    def _has_value(self, key: str) -> bool:
        try:
            return self._value(key) is not MISSING
        except NoData:
            return False

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TreeError(f"a blackboard key must be a string, not {key!r}")
        if not isinstance(value, str | int | float):  # it may be a part of one of those
            self.feed_copies.clear()
        self.entry(key).set(value)
        if (tick := current_tick.get()) is not None:
            self.written_by.setdefault(tick.active, {})[key] = None

    def __delitem__(self, key: str) -> None:
        if not self._has_value(key):
            raise KeyError(key)
        self.entry(key).set(MISSING)

    def __iter__(self) -> Iterator[str]:
        own = (key for key, entry in list(self.entries.items()) if _is_own(entry))
        return iter([key for key in own if self._has_value(key)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"Blackboard({dict(self)!r})"


def _is_own(entry: Entry) -> bool:
    return entry.value is not MISSING or not isinstance(entry, Computed)
