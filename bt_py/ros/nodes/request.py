"""What action and service nodes share: waiting for their turn and their server, and the verdict."""

from __future__ import annotations

from typing import Any, ClassVar

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import StatefulAction
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Result
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.ros.goals.tracker import why_still_live
from bt_py.ros.messages import MessageKind
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs, MessageScript, store
from bt_py.ros.pool import Resource
from bt_py.ros.resources import TreeResources, resources_of


def known_at_load(node: Node, attribute: str) -> bool:
    """Tell whether a port has a value yet."""
    entry = node.bindings.get(attribute)
    return entry is None or not entry.key or entry.value is not MISSING


class Request(StatefulAction):
    """A node that sends one request and judges the reply."""

    wait_for_cancels = Input(
        bool, default=True, description="false lets it go out while a cancelled goal still lives"
    )
    success_if = MessageScript(
        name="success_if",
        default=None,
        description="a script on the reply's fields; without it, a false `success` field fails",
    )

    _noun: ClassVar[str]
    _sent_since_halt = State(False, until=Until.HALTED)

    @property
    def host(self) -> TreeResources:
        """The ROS side of the program; `host.node` is its rclpy node."""
        return resources_of(self.context)

    def _attach(
        self,
        inputs: FieldInputs,
        outgoing: MessageKind,
        outputs: FieldOutputs,
        incoming: MessageKind,
    ) -> None:
        self._outgoing = outgoing
        self._make = inputs.attach(self, outgoing)
        self._targets = outputs.attach(self, incoming)
        self._reply = Entry("the reply")
        self._success_if = Request.success_if.attach(self, incoming, self._reply)
        self._held_since: float | None = None
        self._waiting_since = 0.0
        self._sent_in_period: int | None = None

    def _let_go(self) -> None:
        self.host.goals.pending_requests.pop(self, None)
        self._held_since = None

    def _fill(self, message: Any) -> Any:
        raise NotImplementedError

    def _send(self, message: Any) -> None:
        raise NotImplementedError

    def _obstacle(self, client: Resource) -> str:
        """Say what keeps the request from reaching its server, if anything does."""
        return "" if client.ready() else f"no server for {client.name}"

    def _is_too_soon(self) -> bool:
        """Tell whether it has sent in this tick period, as in a loop that each reply wakes.

        A halt clears the record of a brake, which may get only one tick.
        """
        period = self.host.ros.tick_period
        has_sent = period is not None and period == self._sent_in_period
        return has_sent and (self.wait_for_cancels or self._sent_since_halt)

    def _offer(self, client: Resource, patience: float) -> Result:
        """Ask to send after this tick. The message is made anew each time, so it is never old."""
        goals, now = self.host.goals, self.host.steady.now()
        try:
            message = self._make()
        except ValueError as error:
            return self.fail(str(error))
        filled = self._fill(message)
        try:
            message = self._outgoing.convert(message if filled is None else filled, {})
        except ValueError as error:
            return self.fail(f"{self._noun}.{error}")
        waits = self.wait_for_cancels
        blocker = goals.held_by() if waits else None
        if blocker is not None:
            self._waiting_since = now
            self._held_since = now if self._held_since is None else self._held_since
            if now - self._held_since >= goals.cancel_timeout:
                return self.fail(f"held back, since {why_still_live(blocker)}")
            return RUNNING
        if self._is_too_soon():
            self._waiting_since = now
            return RUNNING
        if obstacle := self._obstacle(client):
            if now - self._waiting_since >= patience:
                return self.fail(f"{obstacle} within {patience:g} s")
            return RUNNING

        def send() -> None:
            if goals.tick_is_outdated():
                return
            if not waits or goals.held_by() is None:
                self._held_since = None
                self._sent_in_period, self._sent_since_halt = self.host.ros.tick_period, True
                self._send(message)
            elif self._held_since is None:
                self._held_since = now

        if waits:
            goals.pending_requests[self] = send
        else:  # a brake must go out even from a node that is halted straight afterwards
            send()
        return RUNNING

    def _keep(self, reply: Any) -> None:
        store(reply, self._targets)
        self._reply.set(reply)

    def _judge(self, reply: Any, server: str) -> Result:
        if self._success_if is not None:
            if self._success_if():
                return SUCCESS
            return self.fail(f"success_if is false for {server}'s reply{explanation(reply)}")
        if getattr(reply, "success", None) is False:
            return self.fail(f"{server} replied that it had no success{explanation(reply)}")
        return SUCCESS


def explanation(reply: Any) -> str:
    """Return what a reply says about its own failure, to append to a reason."""
    code = getattr(reply, "error_code", 0)
    texts = [getattr(reply, name, "") for name in ("message", "error_msg", "error_string")]
    parts = [f"error code {code}"] if isinstance(code, int) and code else []
    parts += [text for text in texts if isinstance(text, str) and text]
    return f" ({': '.join(parts)})" if parts else ""
