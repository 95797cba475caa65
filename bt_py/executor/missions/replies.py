"""A mission's feedback and result, made of the keys that have the names of their fields."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bt_py.core.data.blackboard import MISSING, Blackboard, Entry
from bt_py.core.data.values import Enums, UnknownValue
from bt_py.core.errors import NoData, TreeError
from bt_py.core.run import RunState
from bt_py.transport.interface import ActionType
from bt_py.transport.messages import MessageKind, TextKind

FEEDBACK_PERIOD = 0.1


def set_outcome_fields(kind: MessageKind, result: Any, outcome: Mapping[str, Any]) -> Any:
    """Set those fields of `outcome` that the result has, with a type that suits them."""
    for name, value in outcome.items():
        with suppress(ValueError):
            field = kind.step(name)
            if isinstance(field, TextKind) and isinstance(value, str):
                value = value.encode(errors="replace")[: field.longest].decode(errors="ignore")
            converted = field.convert(value, {})
            if isinstance(value, dict) or type(converted) is type(value):
                setattr(result, name, converted)
    return result


class Replies:
    """Reads one run's blackboard. Make it after the goal is on that, and before the first tick."""

    def __init__(self, kind: ActionType, board: Blackboard, enums: Enums) -> None:
        self._kind, self._board, self._enums = kind, board, enums
        self.misfits: dict[str, str] = {}
        """What is wrong with each key that has not fitted the feedback."""
        self._versions = {key: entry.version for key, entry in self._entries(kind.result)}
        self._stamps: dict[str, int] = {}
        self._sent: Any = None

    def new_feedback(self) -> tuple[Any, list[str]]:
        """Return the feedback, or None if it is as it was, and any new `misfits`."""
        kind = self._kind.feedback
        stamps = {}
        for key, entry in self._entries(kind):
            with suppress(NoData):
                if stamp := entry.stamp():
                    stamps[key] = stamp
        if stamps == self._stamps:
            return None, []
        self._stamps = stamps
        feedback, found = self._fill(kind, "feedback")
        misfits = [text for key, text in found.items() if key not in self.misfits]
        self.misfits |= found
        if self._sent is not None and feedback == self._sent:
            return None, misfits
        self._sent = copy.deepcopy(feedback)  # it may share a list with the blackboard
        return feedback, misfits

    def check_result(self) -> None:
        """Raise TreeError if a key does not fit its field of the result."""
        for misfit in self._fill(self._kind.result, "result")[1].values():
            raise TreeError(misfit)

    def result(self, state: RunState, outcome: Mapping[str, Any], overrides: bool = False) -> Any:
        """Return the result. `outcome` fills the fields that the tree left, or `overrides`."""
        kind = self._kind.result
        written = {
            key
            for key, entry in self._entries(kind)
            if key not in self._board.feeds
            and entry.value is not MISSING
            and entry.version != self._versions.get(key, 0)
        }
        written -= {"node_status"} if state is RunState.SUCCESS else {"node_status", "success"}
        ours = {name: value for name, value in outcome.items() if overrides or name not in written}
        return set_outcome_fields(kind, self._fill(kind, "result")[0], ours)

    def _entries(self, kind: MessageKind) -> list[tuple[str, Entry]]:
        """Return a list, since reading a chosen feed may add its key to the blackboard."""
        return [(key, entry) for key, entry in self._board.entries.items() if kind.has_field(key)]

    def _fill(self, kind: MessageKind, noun: str) -> tuple[Any, dict[str, str]]:
        message, misfits = kind.blank(), {}
        for key, entry in self._entries(kind):
            try:
                if (value := entry.get()) is not MISSING:
                    setattr(message, key, kind.step(key).convert(kind.constant(value), self._enums))
            except NoData:
                continue
            except ValueError as error:
                if not isinstance(entry.value, UnknownValue):
                    misfits[key] = f"the key '{key}' does not fit the {noun}'s field: {error}"
        return message, misfits
