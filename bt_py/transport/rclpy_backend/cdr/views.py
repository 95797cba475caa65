"""Objects that have a serialised message's fields, and read each when it is asked for."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

from rclpy.serialization import deserialize_message, serialize_message

from bt_py.core.data.lazy import Composed, Lazy, decoded, follow, is_undecoded
from bt_py.transport.messages import TYPECODES, BasicKind, Kind, ListKind, MessageKind
from bt_py.transport.rclpy_backend.cdr.body import HEADER, Body
from bt_py.transport.rclpy_backend.cdr.building import builder
from bt_py.transport.rclpy_backend.cdr.routes import NUMBERS, is_portable, route_over, way_to

_DAMAGED = "its message is short or damaged"


def decode(kind: MessageKind, raw: bytes) -> Any:
    """Return the whole message as rclpy would make it, or raise ValueError."""
    return decoded(view(kind, raw))


def view(kind: MessageKind, raw: bytes) -> Any:
    """Return something that has the message's fields, or raise ValueError if it is not complete."""
    if len(raw) < len(HEADER):
        raise ValueError(_DAMAGED)
    if raw[:2] != HEADER[:2] or not is_portable(kind):
        try:
            return deserialize_message(raw, kind.cls)
        except RuntimeError as error:
            raise ValueError(str(error)) from None
    body = Body(raw)
    try:
        is_complete = body.skip(0, route_over(kind)) <= len(body.data)
    except IndexError:
        is_complete = False
    if not is_complete:
        raise ValueError(_DAMAGED)
    return _Message(body, kind, 0)


def encode(kind: MessageKind, message: Composed) -> bytes:
    """Serialise a message. The bytes of its Lazy parts are copied from where they came in."""
    body = bytearray()
    _write(kind, message, body)
    return HEADER + body


def _write(kind: MessageKind, message: Any, to: bytearray) -> None:
    if isinstance(message, _Message) and is_undecoded(message):
        message._body.copy(kind, message._at, to)
        return
    parts = message._parts if isinstance(message, Composed) else {}
    plain = message._plain if isinstance(message, Composed) else decoded(message)
    body, at = Body(serialize_message(plain)), 0
    for name, field in kind.fields.items():
        if name in parts and isinstance(field, MessageKind):
            _write(field, parts[name], to)
            at = body.skip(at, route_over(field))
        else:
            at = body.copy(field, at, to)


def _read(body: Body, kind: Kind, at: int) -> Any:
    """Return the value that starts here, of the Python type that rclpy would give it."""
    if isinstance(kind, BasicKind):
        number = NUMBERS[kind.name]
        (value,) = number.unpack_from(body.data, at + -at % number.size)
        if kind.name == "boolean" and value > 1:
            raise ValueError(_DAMAGED)
        return bool(value) if kind.name == "boolean" else value
    if isinstance(kind, MessageKind):
        return _Message(body, kind, at)
    if isinstance(kind, ListKind) and kind.fewest:
        return _read_list(body, kind, at, kind.fewest)
    if isinstance(kind, ListKind):
        at += -at % 4
        return _read_list(body, kind, at + 4, body.words[at >> 2])
    return body.text(at)[0]


def _read_whole(body: Body, kind: Kind, at: int) -> Any:
    return decoded(_read(body, kind, at))


def _read_list(body: Body, kind: ListKind, at: int, count: int) -> Any:
    item = kind.item
    if isinstance(item, BasicKind) and item.name in TYPECODES:
        numbers = array(TYPECODES[item.name])
        at += -at % numbers.itemsize
        numbers.frombytes(body.data[at : at + count * numbers.itemsize])
        if not kind.fewest:
            return numbers
        import numpy  # only a type with such a list has loaded it

        return numpy.array(numbers, numpy.dtype(numbers.typecode).str)
    items = _List(body, item, at, count)
    return items if isinstance(item, MessageKind) else items._decoded()


def _is_same(one: Any, other: Any) -> bool:
    answer = one == other
    return answer if isinstance(answer, bool) else bool(answer.all())  # NumPy answers for each item


class _Message(Lazy):
    """Has the fields of a message. Each is read when it is first asked for."""

    def __init__(self, body: Body, kind: MessageKind, at: int) -> None:
        self._body, self._kind, self._at, self._class = body, kind, at, kind.cls
        self._found: dict[tuple[str, ...], Any] = {}

    def __getattr__(self, name: str) -> Any:
        return self._follow((name,))

    def __dir__(self) -> list[str]:
        return list(self._kind.fields)

    def __eq__(self, other: object) -> bool:
        """Compare field by field, up to the first difference. Nothing is decoded."""
        if other is not None and other is self._whole:
            return True
        return isinstance(other, _Message | self._kind.cls) and all(
            _is_same(getattr(self, name), getattr(other, name, None)) for name in self._kind.fields
        )

    def _follow(self, names: tuple[str, ...]) -> Any:
        if names not in self._found:
            route, kind, rest = way_to(self._kind, names)
            if isinstance(kind, MessageKind) and rest:
                raise AttributeError(rest[0])
            value = _read(self._body, kind, self._body.skip(self._at, route))
            self._found[names] = follow(value, rest) if rest else value
        return self._found[names]

    def _decode(self) -> Any:
        return builder(self._kind)(self._body, self._at, _read_whole)


class _List(Lazy):
    """Has the items of a list. Each is read when it is asked for."""

    _class = list

    def __init__(self, body: Body, item: Kind, at: int, count: int) -> None:
        self._body, self._item, self._first = body, item, at
        self._ends: Sequence[int] = body.item_ends(at, route_over(item), count) if count else ()

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < len(self._ends):
            raise IndexError(index)
        return _read(self._body, self._item, self._start(index))

    def __eq__(self, other: object) -> bool:
        """Equal bytes settle it. Different ones do not, since padding may hold anything."""
        if not isinstance(other, _List | list) or len(self) != len(other):
            return False
        if not isinstance(other, _List) or other._item is not self._item:
            return all(self[index] == other[index] for index in range(len(self)))
        return all(
            self._bytes(index) == other._bytes(index) or self[index] == other[index]
            for index in range(len(self))
        )

    def _start(self, index: int) -> int:
        return self._ends[index - 1] if index else self._first

    def _bytes(self, index: int) -> tuple[int, bytes]:
        """Return an item's place among eight bytes, which decides its padding, and its bytes."""
        start = self._start(index)
        return start % 8, bytes(self._body.data[start : self._ends[index]])

    def _follow(self, names: tuple[str, ...]) -> Any:
        return follow(self[int(names[0])], names[1:])

    def _column(self, names: tuple[str, ...]) -> list[Any]:
        body, ends = self._body, self._ends
        route, kind, rest = way_to(self._item, names)
        is_even = isinstance(ends, range) and ends.step % 8 == 0
        if rest or not is_even or not (isinstance(kind, BasicKind) and kind.name in TYPECODES):
            return [follow(self[index], names) for index in range(len(ends))]
        number, second = NUMBERS[kind.name], body.skip(ends[0], route)
        places = range(second + -second % number.size, ends[-1], ends[1] - ends[0])
        return [follow(self[0], names), *(number.unpack_from(body.data, at)[0] for at in places)]

    def _decode(self) -> list[Any]:
        starts = [self._first, *self._ends][:-1]
        if isinstance(self._item, MessageKind):
            build = builder(self._item)
            return [build(self._body, at, _read_whole) for at in starts]
        return [_read(self._body, self._item, at) for at in starts]
