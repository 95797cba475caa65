"""Maps and lists for the blackboard: the files of `data.<key>`, and groups of parameters."""

from __future__ import annotations

import pickle
from array import array
from collections.abc import Collection, Mapping
from itertools import accumulate
from typing import Any

from bt_py.core.data.blackboard import Data
from bt_py.core.errors import TreeError
from bt_py.loader.reading.locations import locate
from bt_py.script.paths import read_path

MAX_BYTES = 1_000_000


def nested(flat: Mapping[str, Any], taken: Collection[str]) -> dict[str, Any]:
    """Put the maps together again that ROS has made into names with dots.

    A name stays as it is if no path can spell it, or if its start is `taken` or has a value itself.
    """
    found: dict[str, Any] = {}
    for name, value in flat.items():
        *groups, last = name.split(".")
        starts = accumulate(groups, lambda start, group: f"{start}.{group}")
        if not read_path(name) or any(start in flat or start in taken for start in starts):
            groups, last = [], name
        group = found
        for each in groups:
            group = group.setdefault(each, {})
        is_list = type(value) in (list, array)
        group[last] = list(value) if is_list else dict(value) if type(value) is dict else value
    return found


def read_yaml(text: str) -> Any:
    """Return a map or a list, by the rules of a data file. Or raise TreeError."""
    from bt_py.ros.config.data_format import DataReader  # YAML is slow to import

    return DataReader("", text.encode(errors="replace")).read()


class DataFile:
    """A file's name, and the content that trees get. That is first read when it is needed."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._content: Content | None = None

    @property
    def content(self) -> Content:
        """What was last accepted. Raises TreeError if nothing was yet, and the file is bad."""
        if self._content is None:
            self._content = Content(self.path, self.read())
        return self._content

    @content.setter
    def content(self, content: Content) -> None:
        self._content = content

    def forget(self) -> None:
        """Read the file anew when its content is next needed."""
        self._content = None

    def read(self) -> bytes:
        """Return what the file has now, or raise TreeError."""
        try:
            with open(locate(self.path), "rb") as file:
                raw = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise TreeError(f"cannot read this data file: {error.strerror}", self.path) from None
        if len(raw) > MAX_BYTES:
            raise TreeError(f"a data file may have {MAX_BYTES:,} bytes", self.path)
        return raw


class Content:
    """One version of a data file."""

    def __init__(self, path: str, raw: bytes) -> None:
        """Parse it, or raise TreeError with the line."""
        from bt_py.ros.config.data_format import DataReader  # YAML is slow to import

        self.path, self.raw = path, raw
        reader = DataReader(path, raw)
        self._pickled, self._lines = pickle.dumps(reader.read()), reader.lines

    def value(self) -> Any:
        """Return a copy, so that a node which changes its list harms no later run."""
        return pickle.loads(self._pickled)

    def put_in(self, entry: Data) -> None:
        """Give it to an entry, unless that has it already."""
        if entry.lines is not self._lines:
            entry.load(self.value())
            entry.lines = self._lines

    def entry(self, key: str) -> Data:
        """Return it as a blackboard's entry."""
        return Data(key, self.value(), self.path, self._lines)
