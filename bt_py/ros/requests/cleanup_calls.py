"""Service calls that a node makes while it is halted, and so cannot wait for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bt_py.ros.loop import EventLoop
from bt_py.transport.interface import Transport

_POLL = 0.02


@dataclass(eq=False)
class CleanupCall:
    """One call. `owner` is the path of the node that has made it."""

    client: Any
    message: Any
    patience: float
    waits: bool
    """Whether it waits for cancelled goals to end, and for the calls before it."""
    owner: str
    deadline: float | None = None
    number: int | None = None
    """The client's number for it, once it has gone out."""


class CleanupCalls:
    """Sends them in order, as soon as `is_held` is false. What goes wrong is logged."""

    def __init__(
        self,
        transport: Transport,
        loop: EventLoop,
        is_held: Callable[[], bool],
        wake: Callable[[], None],
    ) -> None:
        self.calls: list[CleanupCall] = []
        """Those that have no reply yet."""
        self._transport, self._is_held, self._wake = transport, is_held, wake
        self._timer = loop.timer(_POLL, self.poll)

    def add(self, call: CleanupCall) -> None:
        """Take a call. One that waits goes out after this tick, when all its halts are known."""
        self.calls.append(call)
        self._timer.start()
        if not call.waits:
            self._work_on(call)

    def poll(self) -> None:
        """Send what may go out, and give up what has taken too long."""
        for call in list(self.calls):
            is_its_turn = call is self.calls[0] and not self._is_held()
            if is_its_turn or not call.waits or call.number is not None:
                self._work_on(call)

    def _work_on(self, call: CleanupCall) -> None:
        now, client = self._transport.steady.now(), call.client
        if call.deadline is None:
            call.deadline = now + call.patience
        if call.number is None and client.ready():
            call.number = client.call(call.message, lambda reply: self._hear(call, reply))
        elif now >= call.deadline:
            if call.number is not None:
                client.forget(call.number)
            self._end(call, "found no server" if call.number is None else "got no reply")

    def _hear(self, call: CleanupCall, reply: Any) -> None:
        self._end(call, "had no success" if getattr(reply, "success", None) is False else "")

    def _end(self, call: CleanupCall, problem: str) -> None:
        self.calls.remove(call)
        if problem:
            text = f"{call.owner}: its call to {call.client.name} after a halt {problem}"
            self._transport.log.error(text)
        if not self.calls:
            self._timer.stop()
            self._wake()
