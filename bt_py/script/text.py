"""Text with keys or paths in braces, which their values replace: `/machines/{id}/start`."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from bt_py.core.data.arguments import Argument, Constant, Key, read_argument
from bt_py.core.data.blackboard import MISSING, Blackboard, Computed, Entry, Formula
from bt_py.core.data.ports import Input
from bt_py.core.data.values import spell
from bt_py.core.errors import MissingEntry
from bt_py.script.fields import read
from bt_py.script.paths import read_path

T = TypeVar("T")
_PLACE = re.compile(r"\{\{([^{}]+)\}\}|\{([^{}]+)\}")


class Placeholder(NamedTuple):
    """A key or a path in braces. Doubled braces stand for single ones, with no value filled in."""

    written: str
    path: str
    key: str
    is_escaped: bool


class Template:
    """Text, split at its places. Braces around anything but a key or a path are no place."""

    def __init__(self, text: str) -> None:
        self.parts: list[str | Placeholder] = []
        keys: list[str] = []
        end = 0
        for match in _PLACE.finditer(text):
            inside = match[1] or match[2]
            if not inside.isdecimal() and (path := read_path(inside)):
                place = Placeholder(match[0], inside, path.keys[0], is_escaped=bool(match[1]))
                self.parts += [text[end : match.start()], place]
                keys += () if place.is_escaped else path.keys
                end = match.end()
        self.parts.append(text[end:])
        self.places = [part for part in self.parts if isinstance(part, Placeholder)]
        self.keys = tuple(dict.fromkeys(keys))
        """The keys that its places read."""

    def fill(self, text_for: Callable[[Placeholder], str]) -> str:
        """Return the text, with each place replaced."""
        return "".join([part if isinstance(part, str) else text_for(part) for part in self.parts])

    def bind(self, key: str, board: Blackboard) -> Entry:
        """Return the entry that fills this text in from a blackboard."""
        return TextEntry(key, self, board)


class TextEntry(Computed):
    """Braces stay as they are around a name that nothing in the tree or its settings can set."""

    __slots__ = ("_board", "_entries", "template")

    def __init__(self, key: str, template: Template, board: Blackboard) -> None:
        self.template, self._board = template, board
        self._entries = {
            place: (board.entry(place.path), board.entry(place.key)) for place in template.places
        }
        filled = [entry for place, (entry, _) in self._entries.items() if not place.is_escaped]
        super().__init__(key, filled)

    def compute(self, lazily: bool) -> str:
        return self.template.fill(self._text_for)

    def _text_for(self, place: Placeholder) -> str:
        entry, start = self._entries[place]
        if not (
            self._board.may_have_value(start) or entry.has_writer or entry.value is not MISSING
        ):
            return place.written
        if place.is_escaped:
            return place.written[1:-1]
        if entry.peek() is MISSING:
            raise MissingEntry(f"'{place.path}' has no value to fill into '{self.key}'")
        return _in_full(read(entry))


def _in_full(value: Any) -> str:
    """Write a real without the noise of its last digits, which a float32 has sooner."""
    if not isinstance(value, float) or hasattr(value, "text"):
        return f"[{', '.join(map(_in_full, value))}]" if isinstance(value, list) else spell(value)
    is_float32 = 0 < value % 1 < 1 and struct.unpack("f", struct.pack("f", value))[0] == value
    if is_float32 and float(f"{value:.12g}") != value:  # 123456.25 is a float32 with no noise
        texts = (f"{value:.{digits}g}" for digits in (7, 8, 9))
        return next(it for it in texts if struct.pack("f", float(it)) == struct.pack("f", value))
    return f"{value:.15g}"


@lru_cache(maxsize=4096)
def read_formula(key: str) -> Formula | None:
    """Return how the value of a key is worked out, if its name is a path or text with places."""
    if "{" not in key:
        return read_path(key)
    template = Template(key)
    return template if template.places else None


def read_text(text: str, port_name: str) -> Constant | Key:
    """Read an attribute in which places are filled in. Such text is the name of its own key."""
    argument = read_argument(text, port_name)
    if isinstance(argument, Key) and not set(argument.name) & set('{}"'):
        return argument
    if "{" in text and read_formula(text):
        return Key(text, text)
    return argument if isinstance(argument, Key) and read_path(argument.name) else Constant(text)


class FilledInput(Input[T]):
    """A port whose literal may have keys in it, such as `0;0;{height}`."""

    def parse(self, attribute: str, text: str) -> Argument:
        return read_text(text, self.name)


class TextInput(FilledInput[str]):
    """Text in which `{key}` and `{key.field}` stand for their values, such as a topic's name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(str, **options)
