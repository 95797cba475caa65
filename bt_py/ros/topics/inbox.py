"""Receives a topic cheaply: as raw bytes, on demand, and with each message's time of arrival."""

from __future__ import annotations

from collections import deque

from bt_py.ros.messages import MessageKind
from bt_py.ros.transport.interface import (
    BEST_EFFORT,
    NAMED_QOS,
    RELIABLE,
    PublisherInfo,
    Qos,
    Raw,
    RawSubscription,
    Received,
    Transport,
)

_HISTORY = 10  # several publishers' latched messages come in any order


class Inbox:
    """Subscribes to one topic once for each kind of publisher it has, and merges the messages.

    An `alert` one is also ready for a publisher of any other kind that says one thing and leaves.
    """

    def __init__(
        self,
        transport: Transport,
        kind: MessageKind,
        topic: str,
        qos: str,
        depth: int,
        alert: bool = False,
    ) -> None:
        self.awaited: Raw | None = None
        """A message that `ask_again` has asked the latched publishers for, until one has it."""
        self._alert = alert
        self.subscriptions: dict[Qos, RawSubscription] = {}
        self.publishers: set[bytes] = set()
        self.other_types: set[str] = set()
        self.spare: set[Qos] = set()
        """Subscriptions that are no longer needed, to be closed once they have been emptied."""
        self.emptied_at = transport.steady.now()
        self._transport, self._kind, self._name, self._depth = transport, kind, topic, depth
        self.topic = transport.resolve(topic)
        self._fixed = NAMED_QOS.get(qos)
        self._opened_at: dict[Qos, int] = {}
        self._seen: deque[tuple[int, Raw]] = deque(maxlen=2 * depth + _HISTORY)
        self._lead = 0.0
        self.survey()

    def matched(self) -> bool:
        """Tell whether any publisher is connected."""
        return any(each.matched() for each in self.subscriptions.values())

    def survey(self) -> None:
        """Look at the publishers, and subscribe to suit them."""
        found = self._transport.publishers(self._name)
        self.publishers = {each.id for each in found}
        self.other_types = {each.type for each in found} - {self._kind.name}
        wanted = {self._fixed} if self._fixed else self._suiting(found)
        missing = wanted - self.subscriptions.keys()
        for qos in missing:
            depth = max(self._depth, _HISTORY) if qos.latched else self._depth
            self.subscriptions[qos] = self._transport.subscribe(self._kind, self._name, qos, depth)
            self._opened_at[qos] = self._transport.wall_time()
        self.spare = set() if missing else self.subscriptions.keys() - wanted

    def _suiting(self, publishers: list[PublisherInfo]) -> set[Qos]:
        wanted = {each.qos for each in publishers}
        # Best effort matches whatever comes next, and reliable does not lose its first message.
        if self._alert or not wanted:
            wanted |= {BEST_EFFORT, RELIABLE}
        return wanted | {each._replace(latched=False) for each in wanted}

    def ask_again(self, awaited: Raw | None = None) -> None:
        """Have the latched publishers send their last messages anew, from the next survey."""
        self.awaited = awaited
        self.close({qos for qos in self.subscriptions if qos.latched})

    def forget(self) -> None:
        """Take whatever comes next as news, even if it has come before."""
        self._seen.clear()

    def close(self, kinds: set[Qos] | None = None) -> None:
        """End some subscriptions, or all."""
        for qos in list(self.subscriptions) if kinds is None else kinds:
            self.subscriptions.pop(qos).close()
        self.spare = set()

    def take(self, quiet_until: float = 0.0) -> list[tuple[Raw, float, RawSubscription]]:
        """Return the new messages, oldest first, each with its steady age and its source.

        `quiet_until` is a steady time up to which none is known to have been waiting.
        """
        began, earliest = self._transport.wall_time(), max(self.emptied_at, quiet_until)
        self.emptied_at = self._transport.steady.now()
        found = []
        for qos, subscription in self.subscriptions.items():
            for info in subscription.take(self._depth + _HISTORY * qos.latched):
                history = qos.latched and info.source_timestamp < self._opened_at[qos]
                found.append((subscription, info, history))
                if qos.latched and info.raw == self.awaited:
                    self.awaited = None
        if len(self.subscriptions) > 1 or any(history for _, _, history in found):
            found.sort(key=lambda each: each[1].source_timestamp)
        window = self._transport.steady.now() - earliest
        return [
            (info.raw, min(self._age(info, began), window), subscription)
            for subscription, info, history in found
            if self._is_news(info.source_timestamp, info.raw, history)
        ]

    def _is_news(self, stamp: int, raw: Raw, history: bool) -> bool:
        """Drop a second subscription's copy of a message, and history older than what we have.

        A copy does count if an older message has come since, as one that was sent again does.
        """
        seen, message = self._seen, (stamp, raw[:64] if isinstance(raw, bytes) else raw)
        if stamp and seen and stamp <= seen[-1][0] and (history or message in seen):
            return False
        seen.append(message)
        return True

    def _age(self, info: Received, began: int) -> float:
        """Estimate an age, which the caller caps at the time since the queue was last empty.

        Fast DDS stamps a message on arrival, but Cyclone DDS when it is taken. Then the sender's
        stamp has to do: its clock may be behind, which errs on the old side, or ahead, which shows.
        """
        now = self._transport.wall_time()
        if 0 < info.received_timestamp < began:
            return float(now - info.received_timestamp) / 1e9
        age = float(now - info.source_timestamp) / 1e9
        self._lead = max(self._lead, -age)
        return age + self._lead
