"""What goals and service calls share: waiting for their turn and for their server."""

from __future__ import annotations

from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from bt_py.core.data.lazy import Composed, decoded, is_undecoded
from bt_py.core.engine.base_nodes import StatefulAction
from bt_py.core.engine.state import State, Until
from bt_py.ros.pool import Resource
from bt_py.ros.requests.tracker import why_still_live
from bt_py.ros.requests.verdict import CallFailed
from bt_py.ros.resources import TreeResources, resources_of
from bt_py.transport.messages import MessageKind

Client = TypeVar("Client", bound=Resource)


class Caller(StatefulAction):
    """A node that sends requests. Each server gets at most one from it in a tick period."""

    _sent_since_halt = State(False, until=Until.HALTED)

    @cached_property
    def _sent_in_period(self) -> dict[Resource, int | None]:
        return {}

    def _before_sending(self) -> None:
        """Hear that a request of this node is about to go out."""


class Exchange(Generic[Client]):
    """One request of a node, from its wait to its reply. `begin` starts on the next one.

    A request that a pause interrupts may succeed all the same, and then has a late reply.
    """

    noun: ClassVar[str]
    client: Client

    def __init__(self, node: Caller) -> None:
        self._node = node
        self._held_since: float | None = None
        self._waiting_since = 0.0
        self._patience = 0.0

    @cached_property
    def _host(self) -> TreeResources:
        return resources_of(self._node.context)

    def begin(self, client: Client) -> None:
        """Start the wait for this client's server."""
        self.client, self._waiting_since = client, self._host.steady.now()

    def checked(self, kind: MessageKind, message: Any) -> Any:
        """Return a message as it can be sent, or raise CallFailed."""
        try:
            if not isinstance(message, dict):
                return kind.convert(message, {})
            parts = {name: each for name, each in message.items() if is_undecoded(each)}
            others = {name: decoded(each) for name, each in message.items() if name not in parts}
            plain = kind.convert(others, {})
            return Composed(plain, parts) if parts else plain
        except ValueError as error:
            raise CallFailed(f"{self.noun}.{error}") from None

    def offer(self, message: Any, patience: float, waits: bool) -> None:
        """Ask to send a checked message after this tick. Call it on each tick until that is done.

        Raises CallFailed once it has waited too long. Unless it `waits`, it is not held back.
        """
        goals, now = self._host.goals, self._host.steady.now()
        self._patience = patience
        if not self._has_its_turn(waits):
            return

        def send() -> None:
            if goals.tick_is_outdated() or (waits and goals.waits_for_finishing()):
                return
            if not waits or goals.held_by() is None:
                self.note_sending()
                self._send(message)
            elif self._held_since is None:
                self._held_since = now

        if waits:
            goals.pending_requests[self] = send
        else:  # a brake must go out even from a node that is halted straight afterwards
            send()

    def note_sending(self) -> None:
        """Count a request against this tick period."""
        self._held_since, self._node._sent_since_halt = None, True
        self._node._sent_in_period[self.client] = self._host.ros.tick_period
        self._node._before_sending()

    def let_go(self, paused: bool) -> None:
        """Give the request up. If its node is only paused, listen for a late reply."""
        self._host.goals.withdraw(self)
        self._held_since = None

    def late_reply(self) -> Any:
        """Return the reply to the interrupted request, if that has been carried out."""
        raise NotImplementedError

    def awaits_late_reply(self) -> bool:
        """Tell whether that may yet come. The wait does not count against the next request."""
        self._waiting_since = self._host.steady.now()
        return self.late_reply() is None and self._late_reply_may_come()

    def forget_interrupted(self) -> None:
        """Listen for no late reply any more."""
        raise NotImplementedError

    def _late_reply_may_come(self) -> bool:
        raise NotImplementedError

    def _send(self, message: Any) -> None:
        raise NotImplementedError

    def obstacle(self, waits: bool) -> str:
        """Say what keeps the request from reaching its server, if anything does."""
        return "" if self.client.ready() else f"no server for {self.client.name}"

    def is_too_soon(self, waits: bool) -> bool:
        """Tell whether it has sent in this tick period, as in a loop that each reply wakes.

        A halt clears the record of a brake, which may get only one tick.
        """
        period, node = self._host.ros.tick_period, self._node
        has_sent = period is not None and period == node._sent_in_period.get(self.client)
        return has_sent and (waits or node._sent_since_halt)

    def _has_its_turn(self, waits: bool) -> bool:
        goals, now = self._host.goals, self._host.steady.now()
        blocker = goals.held_by() if waits else None
        if blocker is not None:
            self._waiting_since = now
            self._held_since = now if self._held_since is None else self._held_since
            if now - self._held_since >= goals.cancel_timeout:
                raise CallFailed(f"held back, since {why_still_live(blocker)}")
            return False
        if waits and goals.waits_for_finishing():
            self._waiting_since, self._held_since = now, None
            return False
        if self.is_too_soon(waits):
            self._waiting_since = now
            return False
        if self in goals.awaiting_disk:
            self._waiting_since = now
        obstacle = self.obstacle(waits)
        if obstacle and now - self._waiting_since >= self._patience:
            raise CallFailed(f"{obstacle} within {self._patience:g} s")
        return not obstacle
