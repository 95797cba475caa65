"""Keeps a topic's subscriptions suited to its publishers, and takes their messages on demand."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import groupby
from typing import NamedTuple

from bt_py.transport.interface import (
    BEST_EFFORT,
    NAMED_QOS,
    RELIABLE,
    PublisherInfo,
    Qos,
    RawSubscription,
    Received,
    Transport,
)
from bt_py.transport.messages import MessageKind

_HISTORY = 10  # several publishers' latched messages come in any order


class Terms(NamedTuple):
    """What tells one of a topic's subscriptions from another."""

    qos: Qos
    depth: int


class Inbox:
    """Subscribes to one topic once for each kind of publisher that it has.

    A latched subscription always has a volatile twin: what only the former gets is history.
    """

    def __init__(
        self, transport: Transport, kind: MessageKind, topic: str, qos: str, history: bool
    ) -> None:
        self.subscriptions: dict[Terms, RawSubscription] = {}
        self.spare: set[Terms] = set()
        """Those that are no longer needed, to be closed once the new ones have matched."""
        self.on_message: Callable[[float], None] | None = None
        self._transport, self._kind, self._topic = transport, kind, topic
        self._fixed, self._history = NAMED_QOS.get(qos), history

    def matched(self) -> bool:
        """Tell whether any publisher is connected."""
        return any(each.matched() for each in self.subscriptions.values())

    def suit(self, publishers: Collection[PublisherInfo], depth: int, standby: set[Qos]) -> None:
        """Subscribe for these publishers. `standby` is for any that may speak once and leave."""
        if self._fixed:
            kinds = {self._fixed}
        elif publishers:
            kinds = standby | {
                Qos(each.qos.reliable, each.qos.latched and self._history) for each in publishers
            }
        else:  # best effort matches whatever comes, and reliable does not lose its first message
            kinds = {BEST_EFFORT, RELIABLE}
        wanted = {Terms(qos._replace(latched=False), depth) for qos in kinds}
        wanted |= {Terms(qos, max(depth, _HISTORY)) for qos in kinds if qos.latched}
        self.close(self.spare - wanted)
        for terms in sorted(wanted - self.subscriptions.keys()):
            subscription = self._transport.subscribe(self._kind, self._topic, *terms)
            subscription.on_message(self.on_message)
            self.subscriptions[terms] = subscription
        self.spare = self.subscriptions.keys() - wanted

    def ask_again(self) -> None:
        """Have the latched publishers send their last messages anew, after the next `suit`."""
        self.close([terms for terms in self.subscriptions if terms.qos.latched])

    def take(self, with_repeats: bool) -> list[tuple[Received, RawSubscription, Terms]]:
        """Return the waiting messages, each with its subscription and the terms of that.

        Unless `with_repeats`, one may be left out if its publisher has next sent the same again.
        """
        taken = [
            (message, subscription, terms)
            for terms, subscription in self.subscriptions.items()
            for message in subscription.take(terms.depth)
        ]
        if len(self.subscriptions) > 1:
            taken.sort(key=lambda each: (each[0].source_timestamp, each[2].qos.latched))
        elif len(taken) > 1 and not with_repeats:
            runs = groupby(taken, key=lambda each: (each[0].publisher_id, each[0].raw))
            taken = [list(same)[-1] for _, same in runs]
        return taken

    def close(self, some: Collection[Terms] | None = None) -> None:
        """End some subscriptions, or all."""
        for terms in list(self.subscriptions if some is None else some):
            self.subscriptions.pop(terms).close()
            self.spare.discard(terms)
