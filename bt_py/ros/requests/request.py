"""The life of one goal or service call, from its wait for a turn to its reply."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from bt_py.core.clock import Clock
from bt_py.core.data.lazy import Composed, decoded, is_undecoded
from bt_py.core.engine.node import Node
from bt_py.ros.pool import Resource
from bt_py.ros.requests.verdict import CallFailed
from bt_py.transport.messages import MessageKind

Client = TypeVar("Client", bound=Resource)
MakeMessage = Callable[[], Any]


@dataclass(frozen=True)
class Options:
    """How a request is sent. Most are the ports of RosAction and RosService."""

    timeout: float = 5.0
    """Seconds to find the server, and for a goal's acknowledgement or a call's reply."""
    wait_for_cancels: bool = True
    feedback_timeout: float = 0.0
    restart_timeout: float | None = None
    finish_if: Callable[[], object] | None = None
    once: bool = False
    lazy_result: bool = False
    """Whether a goal's result may be a Lazy."""
    takes_late_reply: Callable[[Any], bool] = lambda reply: True
    """Tells whether the reply to a request from before a pause settles this one too."""
    why_not_again: str = ""
    """If not empty, it fails with this reason and is not sent, unless such a reply comes."""
    before_sending: Callable[[], None] = lambda: None


class RequestSlot(NamedTuple):
    """Names one of a node's requests in a way that holds when the node starts again."""

    server: str
    once: bool
    number: int
    """How many such requests to that server come before it, apart from those that have failed."""


class RequestOwner(Protocol):
    """What a request needs of its run."""

    steady: Clock

    @property
    def cancel_timeout(self) -> float:
        """The seconds that a request may be held back."""

    def held_by_cancel(self) -> str:
        """Describe a cancelled goal that has not ended, if there is one."""

    def must_wait(self, request: Request[Any]) -> bool:
        """Tell whether it is another's turn, for a reason that needs no timeout."""

    def submit(self, request: Request[Any]) -> None:
        """Send a request when the tick is over, or at once if it does not wait for cancels."""

    def changed(self, request: Request[Any]) -> None:
        """Note that it has been sent, been given up, or ended."""


class Request(Generic[Client]):
    """One goal or call of a node. Call `poll` on each tick, until it gives the reply or raises.

    A request that a pause interrupts may succeed all the same. The one that takes its place then
    gives that late reply, and is not sent.
    """

    kind: ClassVar[str]
    """`goal`, `call` or `stream`."""

    def __init__(self, run: RequestOwner, node: Node, client: Client, options: Options) -> None:
        self.node, self.client, self.options = node, client, options
        self.place: RequestSlot | None = None
        """Where its node's history keeps it, if it matters after a pause."""
        self.message: Any = None
        self.sent_at: float | None = None
        """On the steady clock."""
        self.reply: Any = None
        """The reply that says that it has been carried out, whatever its fields say."""
        self.failure: CallFailed | None = None
        self.is_given_up = False
        self.is_cleanup = False
        """Whether it undoes something, and so waits for cancelled goals however long they take."""
        self.interrupted: Request[Any] | None = None
        """The request that had its place before a pause, until the fate of that is known."""
        self.earlier_reply: Any = None
        """The reply that its place already has."""
        self.checkpoint: int | None = None
        """The number of the checkpoint that must be on the disk before it goes out."""
        self._run = run
        self._waiting_since = run.steady.now()
        self._held_since: float | None = None

    def poll(self, make: MakeMessage) -> Any:
        """Return the reply, or None while there is none. Raise CallFailed if none will come.

        Until the request has gone out, `make` is called each time, so the message is never old.
        """
        try:
            if self.sent_at is not None:
                self.reply = self._take_reply()
            elif not self._awaits_late_reply():
                self.reply = self._take_late_reply()
                if self.reply is None:
                    self._offer(make())
        except CallFailed as failure:
            self.failure = failure
            raise
        return self.reply

    def send(self) -> None:
        """Put the message on the wire. Only the run calls this."""
        self.options.before_sending()
        self.sent_at = self._run.steady.now()
        self._transmit()
        self._run.changed(self)

    def give_up(self) -> None:
        """Stop what can be stopped. A reply may still come."""
        self.is_given_up = True

    def forget(self) -> None:
        """Listen for no late reply any more."""

    def late_reply(self) -> Any:
        """Return the reply to a request that was given up, if it was carried out nevertheless."""
        raise NotImplementedError

    def may_reply_late(self) -> bool:
        """Tell whether that reply may yet come."""
        raise NotImplementedError

    def obstacle(self) -> str:
        """Say what keeps the request from reaching its server, if anything does."""
        return "" if self.client.ready() else f"no server for {self.client.name}"

    def _take_reply(self) -> Any:
        raise NotImplementedError

    def _transmit(self) -> None:
        raise NotImplementedError

    def _awaits_late_reply(self) -> bool:
        earlier = self.interrupted
        if earlier is None or earlier.late_reply() is not None or not earlier.may_reply_late():
            return False
        self._waiting_since = self._run.steady.now()
        return earlier.kind == "call" or not self._is_held_too_long()  # a call has a timeout

    def _take_late_reply(self) -> Any:
        reply = self.earlier_reply
        if self.interrupted is not None:
            reply = self.interrupted.late_reply() if reply is None else reply
            self.interrupted.forget()
        self.interrupted = self.earlier_reply = None
        if reply is not None and self.options.takes_late_reply(reply):
            return reply
        if self.options.why_not_again:
            raise CallFailed(self.options.why_not_again)
        return None

    def _offer(self, message: Any) -> None:
        self.message, run = message, self._run
        blocker = run.held_by_cancel() if self.options.wait_for_cancels else ""
        if not blocker:
            self._held_since = None
        elif self._is_held_too_long() and not self.is_cleanup:
            raise CallFailed(f"held back, since {blocker}")
        if blocker or run.must_wait(self):
            self._waiting_since = run.steady.now()
            return
        if self.checkpoint is not None:  # a slow disk is not the server's fault
            self._waiting_since = run.steady.now()
        if self._finds_server():
            run.submit(self)

    def _is_held_too_long(self) -> bool:
        now = self._run.steady.now()
        if self._held_since is None:
            self._held_since = now
        return now - self._held_since >= self._run.cancel_timeout

    def _finds_server(self) -> bool:
        obstacle, timeout = self.obstacle(), self.options.timeout
        if obstacle and self._run.steady.now() - self._waiting_since >= timeout:
            raise CallFailed(f"{obstacle} within {timeout:g} s")
        return not obstacle


def checked(kind: MessageKind, message: Any, noun: str) -> Any:
    """Return a message as it can be sent, or raise CallFailed. `noun` is `goal` or `request`."""
    try:
        if not isinstance(message, dict):
            return kind.convert(message, {})
        parts = {name: each for name, each in message.items() if is_undecoded(each)}
        others = {name: decoded(each) for name, each in message.items() if name not in parts}
        plain = kind.convert(others, {})
        return Composed(plain, parts) if parts else plain
    except ValueError as error:
        raise CallFailed(f"{noun}.{error}") from None
