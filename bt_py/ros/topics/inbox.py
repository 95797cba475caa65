"""Receives a topic cheaply: as raw bytes, on demand, and with each message's time of arrival."""

from __future__ import annotations

import time
from collections import deque
from typing import Any, NamedTuple

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


class Qos(NamedTuple):
    """The two policies that decide whether a publisher and a subscription match."""

    reliable: bool
    latched: bool

    def profile(self, depth: int) -> Any:
        """Return it as rclpy wants it."""
        reliability, durability = ReliabilityPolicy, DurabilityPolicy
        return QoSProfile(
            depth=depth,
            reliability=reliability.RELIABLE if self.reliable else reliability.BEST_EFFORT,
            durability=durability.TRANSIENT_LOCAL if self.latched else durability.VOLATILE,
        )


RELIABLE, BEST_EFFORT, LATCHED = Qos(True, False), Qos(False, False), Qos(True, True)
NAMED_QOS = {
    "reliable": RELIABLE,
    "best_effort": BEST_EFFORT,
    "sensor_data": BEST_EFFORT,
    "latched": LATCHED,
    "transient_local": LATCHED,
}
_HISTORY = 10  # several publishers' latched messages come in any order


def subscribe(node: Any, cls: Any, topic: str, profile: Any) -> Any:
    """Make a raw subscription that no executor waits on. Its owner takes from it."""
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    subscription = node.create_subscription(
        cls, topic, lambda _: None, profile, event_callbacks=quiet, raw=True
    )
    node._subscriptions.remove(subscription)
    return subscription


def take_all(subscription: Any, most: int) -> list[tuple[bytes, dict[str, Any]]]:
    """Take up to `most` waiting messages, oldest first, each with its middleware info."""
    take, cls = subscription.handle.take_message, subscription.msg_type
    messages: list[tuple[bytes, dict[str, Any]]] = []
    while len(messages) < most and (taken := take(cls, True)) is not None:
        messages.append(taken)
    return messages


class Inbox:
    """Subscribes to one topic once for each kind of publisher it has, and merges the messages.

    An `alert` one is also ready for a publisher of any other kind that says one thing and leaves.
    """

    def __init__(
        self, node: Any, cls: Any, topic: str, qos: str, depth: int, alert: bool = False
    ) -> None:
        self.awaited: bytes | None = None
        """A message that `ask_again` has asked the latched publishers for, until one has it."""
        self._alert = alert
        self.subscriptions: dict[Qos, Any] = {}
        self.publishers: set[bytes] = set()
        self.other_types: set[str] = set()
        self.spare: set[Qos] = set()
        """Subscriptions that are no longer needed, to be closed once they have been emptied."""
        self.emptied_at = time.monotonic()
        self._node, self._cls, self._name, self._depth = node, cls, topic, depth
        self.topic: str = node.resolve_topic_name(topic)
        self._fixed = NAMED_QOS.get(qos)
        self._opened_at: dict[Qos, int] = {}
        self._seen: deque[tuple[int, bytes]] = deque(maxlen=2 * depth + _HISTORY)
        self._lead = 0.0
        self.survey()

    def matched(self) -> bool:
        """Tell whether any publisher is connected."""
        return any(each.get_publisher_count() for each in self.subscriptions.values())

    def survey(self) -> None:
        """Look at the publishers, and subscribe to suit them."""
        found = self._node.get_publishers_info_by_topic(self._name)
        self.publishers = {bytes(each.endpoint_gid) for each in found}
        ours = (self._cls.__module__.partition(".")[0], "msg", self._cls.__name__)
        self.other_types = {each.topic_type for each in found} - {"/".join(ours)}
        wanted = {self._fixed} if self._fixed else self._suiting(found)
        missing = wanted - self.subscriptions.keys()
        for qos in missing:
            depth = max(self._depth, _HISTORY) if qos.latched else self._depth
            self.subscriptions[qos] = subscribe(
                self._node, self._cls, self._name, qos.profile(depth)
            )
            self._opened_at[qos] = time.time_ns()
        self.spare = set() if missing else self.subscriptions.keys() - wanted

    def _suiting(self, publishers: list[Any]) -> set[Qos]:
        wanted = {
            Qos(
                each.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
                each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            for each in publishers
        }
        # Best effort matches whatever comes next, and reliable does not lose its first message.
        if self._alert or not wanted:
            wanted |= {BEST_EFFORT, RELIABLE}
        return wanted | {each._replace(latched=False) for each in wanted}

    def ask_again(self, awaited: bytes | None = None) -> None:
        """Have the latched publishers send their last messages anew, from the next survey."""
        self.awaited = awaited
        self.close({qos for qos in self.subscriptions if qos.latched})

    def forget(self) -> None:
        """Take whatever comes next as news, even if it has come before."""
        self._seen.clear()

    def close(self, kinds: set[Qos] | None = None) -> None:
        """End some subscriptions, or all."""
        for qos in list(self.subscriptions) if kinds is None else kinds:
            self.subscriptions.pop(qos).destroy()
        self.spare = set()

    def take(self, quiet_until: float = 0.0) -> list[tuple[bytes, float]]:
        """Return the new messages, oldest first, each with the steady seconds since it arrived.

        `quiet_until` is a steady time up to which none is known to have been waiting.
        """
        began, earliest = time.time_ns(), max(self.emptied_at, quiet_until)
        self.emptied_at = time.monotonic()
        found = []
        for qos, subscription in self.subscriptions.items():
            for raw, info in take_all(subscription, self._depth + _HISTORY * qos.latched):
                history = qos.latched and info["source_timestamp"] < self._opened_at[qos]
                found.append((raw, info, history))
                if qos.latched and raw == self.awaited:
                    self.awaited = None
        if len(self.subscriptions) > 1 or any(history for _, _, history in found):
            found.sort(key=lambda each: each[1]["source_timestamp"])
        window = time.monotonic() - earliest
        return [
            (raw, min(self._age(info, began), window))
            for raw, info, history in found
            if self._is_news(info["source_timestamp"], raw, history)
        ]

    def _is_news(self, stamp: int, raw: bytes, history: bool) -> bool:
        """Drop a second subscription's copy of a message, and history older than what we have.

        A copy does count if an older message has come since, as one that was sent again does.
        """
        seen, message = self._seen, (stamp, raw[:64])
        if stamp and seen and stamp <= seen[-1][0] and (history or message in seen):
            return False
        seen.append(message)
        return True

    def _age(self, info: dict[str, Any], began: int) -> float:
        """Estimate an age, which the caller caps at the time since the queue was last empty.

        Fast DDS stamps a message on arrival, but Cyclone DDS when it is taken. Then the sender's
        stamp has to do: its clock may be behind, which errs on the old side, or ahead, which shows.
        """
        now = time.time_ns()
        if 0 < info["received_timestamp"] < began:
            return float(now - info["received_timestamp"]) / 1e9
        age = float(now - info["source_timestamp"]) / 1e9
        self._lead = max(self._lead, -age)
        return age + self._lead
