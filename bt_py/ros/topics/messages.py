"""A topic on which every message counts, once and in order."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection

from bt_py.core.data.events import EventQueue
from bt_py.ros.runtime import RosRuntime
from bt_py.ros.topics.freshness import Heard
from bt_py.ros.topics.inbox import Terms
from bt_py.ros.topics.senders import Sender
from bt_py.ros.topics.subscriber import Subscriber
from bt_py.transport.interface import (
    LATCHED,
    NAMED_QOS,
    RELIABLE,
    PublisherInfo,
    RawSubscription,
    Received,
)
from bt_py.transport.messages import MessageKind

_LATCHED_GRACE = 2.0


class Messages(Subscriber):
    """Gives each message to each of its `listeners`, between ticks unless somebody polls."""

    def __init__(
        self,
        ros: RosRuntime,
        kind: MessageKind,
        topic: str,
        qos: str = "auto",
        *,
        max_age: float = math.inf,
        history: bool = False,
        prompt: bool = True,
    ) -> None:
        self.listeners: list[Callable[[Heard], None]] = []
        self._last: dict[Sender, Heard] = {}
        """The last message of each publisher that is still there, oldest first."""
        super().__init__(ros, kind, topic, qos, max_age=max_age, history=history, prompt=prompt)

    def latched(self) -> list[Heard]:
        """Return what a subscription that was made now would be sent."""
        return [heard for sender, heard in self._last.items() if sender.latched]

    def ready(self) -> bool:
        """Tell whether the latched message that its qos asks for has come, or had time to."""
        is_awaited = NAMED_QOS.get(self._qos) == LATCHED and not self._last
        return not is_awaited or self._ros.steady.passed(_LATCHED_GRACE, self.opened_at)

    def awaited(self) -> str:
        return f"a latched message on {self.name}"

    def _subscribe(self, publishers: Collection[PublisherInfo]) -> None:
        self._inbox.suit(publishers, EventQueue.LIMIT, {RELIABLE})

    def _is_new(
        self, sender: Sender, message: Received, source: RawSubscription, terms: Terms
    ) -> bool:
        return sender.is_first_copy(message, source, terms.qos)

    def _on_message(self, sender: Sender, heard: Heard) -> None:
        self._last.pop(sender, None)
        self._last[sender] = heard
        for listener in list(self.listeners):
            listener(heard)

    def _on_departure(self, sender: Sender) -> None:
        self._last.pop(sender, None)
