"""The part of a topic that a feed is about: some of its messages, or one item of a list in them."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.errors import TreeError
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.topics.scope import MessageScope
from bt_py.script import parse
from bt_py.transport.messages import FieldPath, MessageKind


class Selection:
    """Applies a feed's `select` and `select_in`. `kind` is the type of what it picks."""

    def __init__(self, message: MessageKind, settings: FeedSettings) -> None:
        self.script = settings.select
        self._list = FieldPath(message, settings.select_in) if settings.select_in else None
        self.kind = selected_kind(message, settings.select_in)
        self._candidate = Entry("the message")
        self._matches = parse(self.script).bind_condition(
            MessageScope(self.kind, self._candidate, None), {}
        )
        self.trouble = ""
        """Why the script could not be answered the last time, if it could not."""

    def pick(self, message: Any) -> Any:
        """Return the message, or the first item of its list, that matches; else MISSING."""
        try:
            candidates = [message] if self._list is None else self._list.peek(message)
        except ValueError:
            return MISSING
        for candidate in candidates:
            self._candidate.value = candidate
            try:
                if self._matches():
                    self.trouble = ""
                    return candidate
            except TreeError as error:
                self.trouble = error.message
        return MISSING


def selected_kind(message: MessageKind, select_in: str) -> MessageKind:
    """Return the type of what a feed selects from such a message, or raise ValueError."""
    item = FieldPath(message, select_in).kinds[-1].item_message() if select_in else message
    if item is None:
        raise ValueError(f"select_in: '{select_in}' is not a list of messages")
    return item
