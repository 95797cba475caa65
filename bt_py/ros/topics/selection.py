"""The part of a topic that a feed is about: some messages, an item of a list, and a field."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.errors import TreeError
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.topics.scope import MessageScope
from bt_py.script import parse
from bt_py.transport.interface import Types
from bt_py.transport.messages import FieldPath, MessageKind


class MessagePart:
    """Applies a feed's `select`, `select_in` and `field`. A mistake in them is a ValueError."""

    def __init__(self, types: Types, settings: FeedSettings) -> None:
        message = self.message_kind = types.message_type(settings.type)
        self.selected_kind = selected_kind(message, settings.select_in)
        self.path = FieldPath(self.selected_kind, settings.field)
        """Leads from what `pick` gives to the feed's value."""
        self.kind = self.path.kinds[-1]
        self.script = settings.select
        self.trouble = ""
        """Why the script could not be answered the last time, if it could not."""
        self._list = FieldPath(message, settings.select_in) if settings.select_in else None
        self._candidate = Entry("the message")
        if self.script:
            scope = MessageScope(self.selected_kind, self._candidate, None)
            self._matches = parse(self.script).bind_condition(scope, {})
        self.if_stale = settings.if_stale
        """That option, as a value of the field's type."""
        if self.if_stale is not MISSING:
            try:
                self.if_stale = self.path.convert(self.if_stale, {})
            except ValueError as error:
                raise ValueError(f"if_stale: {error}") from None

    def pick(self, message: Any) -> Any:
        """Return the message, or the first item of its list, that matches; else MISSING."""
        if not self.script:
            return message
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
