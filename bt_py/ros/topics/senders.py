"""Who has sent a topic's messages, and whether they are still there. It needs no ROS."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from bt_py.ros.topics.sender_clock import SenderClock, Timing
from bt_py.transport.interface import PublisherInfo, Qos, Received

_PROOF_OF_LIFE = 1.0
"""Seconds in which a sender that may have left must be heard again."""
_REMEMBERED, _REMEMBERED_STAMPS = 256, 2048
_HISTORY_STARTS, _HISTORY_LASTS = 5.0, 0.5
"""A latched publisher's history begins to come within so many seconds, and comes within so many."""


@dataclass(eq=False)
class Sender:
    """A publisher, as its messages show it."""

    publishers: set[bytes]
    """Those that it may be. On Cyclone DDS, a message's ID is not one that discovery gives."""
    earliest_arrival: float
    latest_arrival: float
    """Its publisher was absent at the first of these times, and perhaps until the second."""
    clock: SenderClock = field(default_factory=SenderClock)
    latched: bool = False
    id: bytes | None = None
    doubted_at: float | None = None
    """Since when it may have left."""
    _seen: deque[tuple[int, object, object]] = field(
        default_factory=lambda: deque(maxlen=_REMEMBERED)
    )
    _first_copies: dict[int, object] = field(default_factory=dict)
    """The subscription that has brought each of the last messages, by its timestamp."""
    _is_reliable = False
    _history_ends_at: float | None = None
    _last_history_stamp = -math.inf

    def may_be_history(self, message: Timing) -> bool:
        """Tell whether this may have been sent before we listened, if its publisher is latched.

        A volatile subscription should get no history, but on Cyclone DDS 11 it sometimes does.
        """
        if self._history_ends_at is None:
            is_early = message.earliest - self.latest_arrival < _HISTORY_STARTS
            self._history_ends_at = message.latest + _HISTORY_LASTS if is_early else -math.inf
        if message.latest <= self._history_ends_at:
            self._last_history_stamp = max(self._last_history_stamp, message.stamp)
        is_among_first = message.stamp <= self._last_history_stamp
        return is_among_first and self.clock.cannot_explain(message, self.earliest_arrival)

    def is_news(self, message: Received, subscription: object, latched: bool) -> bool:
        """Tell a new message from history that we have, and from another subscription's copy.

        A copy does count if an older message has come since, as one that was sent again does.
        """
        stamp, seen = message.source_timestamp, self._seen
        head = message.raw[:64] if isinstance(message.raw, bytes) else message.raw
        if seen and stamp <= seen[-1][0]:
            copied = (
                by is not subscription for *same, by in reversed(seen) if same == [stamp, head]
            )
            if (latched and stamp < seen[-1][0]) or any(copied):
                return False
        seen.append((stamp, head, subscription))
        return True

    def is_first_copy(self, message: Received, subscription: object, qos: Qos) -> bool:
        """Tell whether no other subscription has brought this message, or will do so in order."""
        copies, stamp = self._first_copies, message.source_timestamp
        self._is_reliable |= qos.reliable
        if self._is_reliable and not qos.reliable:
            return False
        if qos.latched and copies and stamp < next(reversed(copies)):  # history that we have
            return False
        if len(copies) > _REMEMBERED_STAMPS:
            self._first_copies = copies = dict(list(copies.items())[len(copies) // 2 :])
        return copies.setdefault(stamp, subscription) is subscription


class Senders:
    """Matches the senders of messages with the publishers that discovery knows of."""

    def __init__(self, now: float) -> None:
        self.by_id: dict[bytes | None, Sender] = {}
        self.publishers: Mapping[bytes, PublisherInfo] = {}
        self.checked_at = now
        """When `publishers` was last known to be complete."""
        self.wants_history = False
        """Whether the latched publishers should send their messages again.

        That shows which of them are left. And one that was cut off may think that we still have it.
        """
        self._ids_match = False
        """Whether messages have the IDs that discovery lists, as on Fast DDS and Zenoh."""
        self._absent_at: dict[bytes, float] = {}
        self._departed: deque[bytes] = deque(maxlen=_REMEMBERED)

    def add(self, sender_id: bytes | None, now: float) -> Sender:
        """Take note of a sender that has not been heard before. Call `update` first."""
        exact = sender_id is not None and sender_id in self.publishers
        publishers = {sender_id} if sender_id and exact else set(self.publishers)
        times = [self._absent_at[each] for each in publishers] or [now]
        sender = self.by_id[sender_id] = Sender(publishers, min(times), max(times), id=sender_id)
        if exact and not self._ids_match:
            self._identify_all(now)
        return sender

    def note_message(self, sender: Sender, by_latched_subscription: bool, now: float) -> None:
        """A message shows that its sender is there. On DDS, it also shows whether it is latched."""
        sender.doubted_at, sender.latched = None, sender.latched or by_latched_subscription
        if self._ids_match:
            self._identify(sender, now)

    def _identify_all(self, now: float) -> None:
        self._ids_match = True
        for sender in self.by_id.values():
            self._identify(sender, now)

    def _identify(self, sender: Sender, now: float) -> None:
        """Believe discovery, since on Zenoh a latched subscription hears every publisher."""
        listed = self.publishers.get(sender.id or b"")
        if listed is None:  # it has left, or is yet to be found
            sender.publishers = set()
            sender.doubted_at = now if sender.doubted_at is None else sender.doubted_at
        else:
            if not sender.publishers:
                sender.doubted_at = None
            sender.publishers, sender.latched = {listed.id}, sender.latched and listed.qos.latched

    def may_be_latched(self, sender: Sender) -> bool:
        """Tell whether a sender is, or may be, a latched publisher."""
        kinds = [self.publishers[each].qos.latched for each in sender.publishers]
        return sender.latched or not kinds or any(kinds)

    def update(self, found: Collection[PublisherInfo], now: float) -> None:
        """Take the publishers that discovery knows of now."""
        before, self.publishers = self.publishers, {each.id: each for each in found}
        left, came = before.keys() - self.publishers, self.publishers.keys() - before
        self._absent_at = {
            each: self._absent_at.get(each, self.checked_at) for each in self.publishers
        }
        self.checked_at = now
        # Discovery may list a publisher before it knows the name of its node.
        restarted = {each.node for each in found if each != before.get(each.id)}
        for sender in self.by_id.values():
            # A killed publisher stays listed until its lease runs out, beside its successor.
            replaced = any(before[each].node in restarted for each in sender.publishers)
            if sender.publishers & left or (replaced and sender.latched):
                sender.doubted_at = now
            if sender.publishers and sender.publishers <= left:
                sender.doubted_at = now - _PROOF_OF_LIFE
            elif not sender.publishers and sender.doubted_at is None:  # heard before it was found
                sender.publishers = set(self.publishers)
                sender.doubted_at = None if self.publishers else now
            sender.publishers -= left
        if self._ids_match or self.publishers.keys() & self.by_id.keys():
            self._identify_all(now)
        has_returned = bool(came.intersection(self._departed))
        self.wants_history |= has_returned or any(s.doubted_at == now for s in self.by_id.values())
        self._departed.extend(left)

    @property
    def in_doubt(self) -> bool:
        """Whether a sender has yet to show that it is still there."""
        return any(sender.doubted_at is not None for sender in self.by_id.values())

    def take_departed(self, now: float, all_of_them: bool = False) -> list[Sender]:
        """Forget the senders that have left, and return them."""
        departed = [
            sender_id
            for sender_id, sender in self.by_id.items()
            if all_of_them
            or (sender.doubted_at is not None and now - _PROOF_OF_LIFE >= sender.doubted_at)
        ]
        return [self.by_id.pop(sender_id) for sender_id in departed]
