"""The values that nodes share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, MutableMapping
from typing import Any, Final

from bt_py.core.errors import NoData, TreeError

MISSING: Final[Any] = type("Missing", (), {"__repr__": lambda _: "MISSING"})()


class Entry:
    """The cell behind one key. Ports and scripts bind to it once, when the tree is built.

    `value` may be read directly as a short cut; if it is MISSING, `get` has the real answer.
    """

    __slots__ = ("key", "listeners", "value", "version")

    def __init__(self, key: str, value: Any = MISSING) -> None:
        self.key = key
        self.value = value
        self.version = int(value is not MISSING)
        self.listeners: tuple[Callable[[Entry], object], ...] = ()
        """Each is called after each write."""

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

    def refuse_nan(self, value: Any) -> Any:
        """Return a part of this entry's value. A fed entry raises NoData if that is NaN."""
        return value

    def stamp(self) -> int:
        """Return a number that changes with each write, or 0 while there is no value."""
        return 0 if self.value is MISSING else self.version


class Blackboard(MutableMapping[str, Any]):
    """The keys that one tree or subtree sees. As a mapping it lists its own that have a value.

    `@key` is the root's `key`. A fed key is visible, and read-only, on every blackboard.
    """

    def __init__(self, keys: Mapping[str, Any] | None = None) -> None:
        """Give each of these keys its Feed, or its first value."""
        given = (keys or {}).items()
        self.feeds: Mapping[str, Entry] = {key: it for key, it in given if isinstance(it, Entry)}
        self.root = self
        self.entries = {key: it if isinstance(it, Entry) else Entry(key, it) for key, it in given}
        self.inputs: Collection[str] | None = ()
        """The keys that a mission's goal writes before the first tick. None is any key."""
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
        inner.feeds, inner.root, inner._parent = self.feeds, self.root, self
        inner.entries = {key: Entry(key, value) for key, value in constants.items()}
        inner._aliases, inner._autoremap, inner._private_keys = aliases, autoremap, private_keys
        return inner

    def entry(self, key: str) -> Entry:
        """Return the entry that `key` means here, making an empty one if need be."""
        board, key = self._owner(key)
        entry = board.entries.get(key)
        if entry is None:
            entry = board.entries[key] = Entry(key)
        return entry

    def unset(self, key: str) -> None:
        """Empty one of this blackboard's own entries, ignoring remapping."""
        entry = self.entries.get(key)
        if entry is not None:
            entry.set(MISSING)

    def _owner(self, key: str) -> tuple[Blackboard, str]:
        board = self
        while not key.startswith("@"):
            parent = board._parent
            if parent is None or key in board.entries:
                return board, key
            if key in board._aliases:
                board, key = parent, board._aliases[key]
            elif key in self.feeds:
                return self.root, key
            elif board._autoremap and not (board._private_keys and key.startswith("_")):
                board = parent
            else:
                return board, key
        return self.root, key[1:]

    def __getitem__(self, key: str) -> Any:
        board, owned = self._owner(key)
        value = board.entry(owned).get() if owned in board.entries else MISSING
        if value is MISSING:
            raise KeyError(key)
        return value

    def __contains__(self, key: object) -> bool:
        board, owned = self._owner(str(key))
        try:
            return owned in board.entries and board.entries[owned].get() is not MISSING
        except NoData:
            return False

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TreeError(f"a blackboard key must be a string, not {key!r}")
        self.entry(key).set(value)

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self.entry(key).set(MISSING)

    def __iter__(self) -> Iterator[str]:
        return iter([key for key in self.entries if key in self])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"Blackboard({dict(self)!r})"
