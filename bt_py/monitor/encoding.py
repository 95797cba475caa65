"""Turns ticks into the `tick` and `causes` of records. docs/monitoring.md specifies those."""

from __future__ import annotations

from collections.abc import Iterable

from bt_py.core.record import Transition
from bt_py.core.result import Failure
from bt_py.monitor.state import Record
from bt_py.monitor.summary import shorten


def _plain_cause(failure: Failure) -> tuple[int, str, bool]:
    return failure.node.uid, shorten(str(failure.reason), 1000), failure.no_data


def plain_tick(transitions: Iterable[Transition]) -> Record:
    """Return the part of a record that holds these transitions, with each cause only once."""
    causes: dict[Failure, int] = {}
    tick = [
        (node.uid, old._value_, new._value_)
        if failure is None
        else (node.uid, old._value_, new._value_, causes.setdefault(failure, len(causes)))
        for node, old, new, failure in transitions
    ]
    return {"tick": tick, "causes": list(map(_plain_cause, causes))} if causes else {"tick": tick}
