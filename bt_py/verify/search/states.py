"""Saving and restoring the declared state of nodes, many thousand times a second.

Unlike a Snapshot, this suits only the tree that it came from, and it drops failures' reasons.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import AS_IT_IS, MOMENT, Codec
from bt_py.core.result import Failure
from bt_py.core.status import IDLE, Status
from bt_py.verify.search.world import Moment

Saved = tuple[tuple[Hashable, ...], tuple[Hashable, ...]]
"""Each node's part, and each entry's."""

_STATUSES = {status.value: status for status in Status}
_UNUSED = (IDLE.value, False, False, None)
_AS_THEY_ARE = frozenset((int, str, type(None), frozenset, type(MISSING)))


class _Same:
    """Holds an object that is the same only as itself."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def _freeze(value: Any) -> Any:
    """Return a value itself, or a tuple of its type and its contents."""
    kind = type(value)
    if kind in _AS_THEY_ARE or isinstance(value, Node):
        return value
    if kind is bool:
        return kind, value
    if kind is Status:
        return kind, value._value_
    if kind is float:
        return kind, value.hex()  # so that NaN equals itself
    if kind is Moment:
        return kind, value.is_over
    if isinstance(value, Failure):
        return kind, value.no_data
    if kind is list or kind is tuple:
        return kind, tuple(map(_freeze, value))
    if kind is dict:
        return kind, tuple((key, _freeze(each)) for key, each in value.items())
    return frozenset(value) if kind is set else (_Same, _Same(value))


def _thaw(frozen: Any, node: Any) -> Any:
    if type(frozen) is not tuple:
        return frozen
    kind, contents = frozen
    if kind is bool:
        return contents
    if kind is Status:
        return _STATUSES[contents]
    if kind is float:
        return float.fromhex(contents)
    if kind is Moment:
        moment = Moment()
        moment.is_over = contents
        return moment
    if kind is list or kind is tuple:
        return kind([_thaw(each, node) for each in contents])
    if kind is dict:
        return {key: _thaw(each, node) for key, each in contents}
    return contents.value if kind is _Same else kind(node, "", contents)


class StateCodec:
    """Keeps these nodes and entries. `ignored` names, by node, State that cannot matter."""

    def __init__(
        self, nodes: Sequence[Node], entries: Sequence[Entry], ignored: Mapping[Node, str]
    ) -> None:
        self._entries = entries
        self._nodes: list[tuple[Node, list[tuple[str, Codec | None]], bool]] = []
        for node in nodes:
            codecs = {name: each.codec for name, each in node.declared_state.items()}
            is_timed = MOMENT in codecs.values()
            fields = [
                (name, None if codec in (AS_IT_IS, MOMENT) else codec)
                for name, codec in codecs.items()
                if name != ignored.get(node)
            ]
            self._nodes.append((node, fields, is_timed or any(codec for _, codec in fields)))
        self._current: Sequence[Hashable] = [()] * len(nodes)

    def save(self) -> Saved:
        """Return the state as it is now. Call this after every tick, also one that has raised."""
        parts: list[Hashable] = []
        for node, fields, _ in self._nodes:
            status, failure = node._last_status, node._last_failure
            if status is IDLE and failure is None and not fields and not node._has_raised:
                parts.append(None)
                continue
            part = [
                status._value_,
                node.awaits_resume,
                node._has_raised,
                failure and _freeze(failure),
            ]
            for name, codec in fields:
                value = (
                    getattr(node, name) if codec is None else codec.save(node, getattr(node, name))
                )
                part.append(value if type(value) in _AS_THEY_ARE else _freeze(value))
            parts.append(tuple(part))
        self._current = saved = tuple(parts)
        return saved, tuple([_freeze(entry.value) for entry in self._entries])

    def restore(self, saved: Saved) -> None:
        """Go back to a saved state."""
        for entry, frozen in zip(self._entries, saved[1], strict=True):
            entry.value = _thaw(frozen, None)
            entry.version += 1
        part: Any
        for (node, fields, always), part, now in zip(self._nodes, saved[0], self._current):  # noqa: B905
            if part == now and not always:
                continue
            status, node.awaits_resume, node._has_raised, failure, *values = part or _UNUSED
            node._last_status, node._last_failure = _STATUSES[status], _thaw(failure, node)
            for (name, codec), frozen in zip(fields, values, strict=True):
                value = _thaw(frozen, node)
                setattr(node, name, value if codec is None else codec.load(node, value))
            node._after_restore()
        self._current = saved[0]
