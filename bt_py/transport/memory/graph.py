"""What the nodes in memory share, and their topics and services."""

from __future__ import annotations

import copy
import itertools
import uuid
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import Any

from bt_py.core.clock import ManualClock
from bt_py.transport.interface import PublisherInfo, Qos, Raw, Received
from bt_py.transport.memory.messages import as_sent

Service = Callable[[Any, Callable[[Any], None]], None]
"""Is given a request, and the function to call with the response."""
_EPOCH = 1_800_000_000 * 10**9


class Graph:
    """A clock, endpoints by their full names, and the callbacks that are on their way."""

    def __init__(self) -> None:
        self.clock = ManualClock()
        self.simulated_time = 0.0
        """What `/clock` says, in seconds."""
        self.under_way: deque[Callable[[], object]] = deque()
        self.publishers: defaultdict[str, list[Publisher]] = defaultdict(list)
        self.subscriptions: defaultdict[str, list[Subscription]] = defaultdict(list)
        self.published: defaultdict[str, list[tuple[str, Any]]] = defaultdict(list)
        """Every message so far, with the name of the node that published it."""
        self.services: dict[str, Service] = {}
        self.action_servers: dict[str, Any] = {}
        self._readings = itertools.count()

    def wall_time(self) -> int:
        """Return nanoseconds. No two readings are equal, so that events have an order."""
        return _EPOCH + round(self.clock.now() * 1e9) + next(self._readings)

    def post(self, callback: Callable[..., object], *arguments: Any) -> None:
        """Have a callback called in the next `deliver`."""
        self.under_way.append(partial(callback, *arguments))

    def deliver(self) -> None:
        """Call what is on its way, and what that leads to."""
        while self.under_way:
            self.under_way.popleft()()


class Publisher:
    """A RawPublisher."""

    def __init__(
        self, graph: Graph, name: str, type_name: str, qos: Qos, depth: int, node: str
    ) -> None:
        self.name = name
        self.info = PublisherInfo(uuid.uuid4().bytes, type_name, qos, node)
        self.history: deque[Received] = deque(maxlen=depth)
        self._graph = graph
        graph.publishers[name].append(self)

    def publish(self, message: Any) -> None:
        now = self._graph.wall_time()
        self.history.append(Received(as_sent(message), now, now, self.info.id))
        self._graph.published[self.name].append((self.info.node, self.history[-1].raw))
        for subscription in self._graph.subscriptions[self.name]:
            if subscription.suits(self):
                subscription.receive(self.history[-1])

    def matched(self) -> bool:
        return any(each.suits(self) for each in self._graph.subscriptions[self.name])

    def delivered(self, timeout: float = 0.0) -> bool:
        return True

    def close(self) -> None:
        self._graph.publishers[self.name].remove(self)


class Subscription:
    """A RawSubscription. A raw message is a copy of the one that was published."""

    def __init__(self, graph: Graph, name: str, type_name: str, qos: Qos, depth: int) -> None:
        self.name, self.type_name = name, type_name
        self._graph, self._qos = graph, qos
        self._waiting: deque[Received] = deque(maxlen=depth)
        self._callback: Callable[[float], None] | None = None
        graph.subscriptions[name].append(self)
        for publisher in filter(self.suits, graph.publishers[name]) if qos.latched else ():
            for message in publisher.history:
                self.receive(message)

    def suits(self, publisher: Publisher) -> bool:
        """Tell whether a publisher has our type, and offers all that we ask for."""
        asked, offered = self._qos, publisher.info.qos
        enough = offered.reliable >= asked.reliable and offered.latched >= asked.latched
        return enough and publisher.info.type == self.type_name

    def receive(self, message: Received) -> None:
        """Keep a message until it is taken."""
        self._waiting.append(message._replace(received_timestamp=self._graph.wall_time()))
        self.on_message(self._callback)

    def take(self, most: int) -> list[Received]:
        return [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]

    def decode(self, raw: Raw) -> Any:
        return copy.deepcopy(raw)

    def view(self, raw: Raw) -> Any:
        return raw

    def matched(self) -> bool:
        return any(map(self.suits, self._graph.publishers[self.name]))

    def on_message(self, callback: Callable[[float], None] | None) -> None:
        self._callback = callback
        if callback is not None and self._waiting:
            self._graph.post(self._announce)

    def _announce(self) -> None:
        if self._callback is not None and self._waiting:
            self._callback(0.0)

    def close(self) -> None:
        self._callback = None
        self._graph.subscriptions[self.name].remove(self)


class ServiceClient:
    """A RawServiceClient."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.name = name
        self._graph = graph
        self._numbers = itertools.count()
        self._awaited: dict[int, Callable[[Any], None]] = {}

    def ready(self) -> bool:
        return self.name in self._graph.services

    def count_servers(self) -> int:
        return int(self.ready())

    def call(self, request: Any, on_reply: Callable[[Any], None], replies: int = 1) -> int:
        number = next(self._numbers)
        self._awaited[number] = on_reply
        if self.ready():
            reply = partial(self._graph.post, self._hear, number)
            self._graph.services[self.name](as_sent(request), reply)
        return number

    def _hear(self, number: int, response: Any) -> None:
        if number in self._awaited:
            self._awaited.pop(number)(response)

    def forget(self, number: int) -> None:
        self._awaited.pop(number, None)

    def close(self) -> None:
        self._awaited.clear()
