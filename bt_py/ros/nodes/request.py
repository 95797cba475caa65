"""What action and service nodes share: waiting for their turn and their server, and the verdict."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, ClassVar

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import StatefulAction
from bt_py.core.engine.node import Node
from bt_py.core.errors import TreeError
from bt_py.core.result import Result
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.ros.goals.ledger import why_still_live
from bt_py.ros.messages import sendable
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs, MessageScript, store

if TYPE_CHECKING:
    from bt_py.ros.host import RosHost


def ros_host(node: Node) -> RosHost:
    """Return the ROS side of the program that a node runs in."""
    if node.context.host is None:
        raise TreeError("this node needs ROS: run the tree with bt_executor")
    return node.context.host  # type: ignore[no-any-return]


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

    @property
    def host(self) -> RosHost:
        """The ROS side of the program; `host.node` is its rclpy node."""
        return ros_host(self)

    def _attach(
        self, inputs: FieldInputs, outgoing: Any, outputs: FieldOutputs, incoming: Any
    ) -> None:
        self._outgoing = outgoing
        self._make = inputs.attach(self, outgoing)
        self._targets = outputs.attach(self, incoming)
        self._reply = Entry("the reply")
        self._success_if = Request.success_if.attach(self, incoming, self._reply)
        self._held_since: float | None = None
        self._waiting_since = 0.0

    def _let_go(self) -> None:
        self.host.ros.goals.offers.pop(self, None)
        self._held_since = None

    def _fill(self, message: Any) -> Any:
        raise NotImplementedError

    def _send(self, message: Any) -> None:
        raise NotImplementedError

    def _offer(self, channel: Any, patience: float) -> Result:
        """Ask to send after this tick. The message is made anew each time, so it is never old."""
        goals, now = self.host.ros.goals, time.monotonic()
        try:
            message = self._make()
        except ValueError as error:
            return self.fail(str(error))
        filled = self._fill(message)
        try:
            message = sendable(message if filled is None else filled, self._outgoing)
        except ValueError as error:
            return self.fail(f"{self._noun}.{error}")
        waits = self.wait_for_cancels
        blocker = goals.blocker() if waits else None
        if blocker is not None:
            self._held_since, self._waiting_since = self._held_since or now, now
            if now - self._held_since >= goals.cancel_timeout:
                return self.fail(f"held back, since {why_still_live(blocker)}")
            return RUNNING
        if not channel.ready():
            if now - self._waiting_since >= patience:
                return self.fail(f"no server for {channel.name} within {patience:g} s")
            return RUNNING

        def send() -> None:
            if waits and goals.blocker() is not None:
                self._held_since = self._held_since or time.monotonic()
            else:
                self._held_since = None
                self._send(message)

        if waits:
            goals.offers[self] = send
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
