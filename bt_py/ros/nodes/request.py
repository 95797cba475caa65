"""What action and service nodes share: their ports, and what they make of an Exchange."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import Input
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import Codec, State, Until
from bt_py.core.result import Failure, Result
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs, MessageScript, store
from bt_py.ros.requests.exchange import Caller, Exchange
from bt_py.ros.requests.verdict import CallFailed, objection
from bt_py.ros.resources import TreeResources, resources_of
from bt_py.transport.messages import MessageKind


def known_at_load(node: Node, attribute: str) -> bool:
    """Tell whether a port has a value yet."""
    entry = node.bindings.get(attribute)
    return entry is None or not entry.key or entry.value is not MISSING


_LATE_REPLY = Codec(lambda node, _: node._late_reply(), lambda _, reply: reply)


class Request(Caller):
    """A node that sends one request and judges the reply.

    A request that a pause interrupts may succeed all the same. Resuming then takes its reply.
    """

    node_facts = Facts(waits_for_reply=True)
    wait_for_cancels = Input(
        bool, default=True, description="false lets it go out while a cancelled goal still lives"
    )
    success_if = MessageScript(
        name="success_if",
        default=None,
        description="a script on the reply's fields; without it, a false `success` field fails",
    )

    _restored_reply: Any = State(None, until=Until.NEVER, saved_as=_LATE_REPLY)
    """The reply to an interrupted request, as a snapshot has brought it."""
    _was_interrupted = False
    """Whether it has resumed, and has yet to learn what became of its last request."""

    @property
    def host(self) -> TreeResources:
        """The ROS side of the program; `host.node` is its rclpy node."""
        return resources_of(self.context)

    @cached_property
    def _exchange(self) -> Exchange[Any]:
        raise NotImplementedError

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

    def _let_go(self) -> None:
        self._exchange.let_go(paused=self.awaits_resume)

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        if not self.awaits_resume:
            self._forget_interrupted()

    def _forget_interrupted(self) -> None:
        self._restored_reply, self._was_interrupted = None, False
        self._exchange.forget_interrupted()

    def _late_reply(self) -> Any:
        """Return the reply to the interrupted request, if that has been carried out."""
        reply = self._exchange.late_reply()
        return self._restored_reply if reply is None else reply

    def _take_late_reply(self, reply: Any) -> Result | None:
        """Give the status for a late reply, or None if the work is to be done again."""
        raise NotImplementedError

    def _refuse_to_resume(self) -> Failure | None:
        if self._late_reply() is None and not self._exchange.awaits_late_reply():
            self._forget_interrupted()
            return super()._refuse_to_resume()
        self._was_interrupted = True
        return None

    def _settle_interrupted(self) -> Result | None:
        """Wait for the interrupted request's end, and judge it. None means: send a new one."""
        if self._exchange.awaits_late_reply():
            return RUNNING
        reply = self._late_reply()
        self._forget_interrupted()
        if reply is not None:
            self._reply.set(reply)
            has_succeeded = self._judge(reply) is SUCCESS
            if has_succeeded and (result := self._take_late_reply(reply)) is not None:
                return result
        return super()._refuse_to_resume()

    def _offer(self, fill: Callable[[Any], Any], patience: float) -> Result:
        """Ask to send after this tick. The message is made anew each time, so it is never old."""
        if self._was_interrupted and (result := self._settle_interrupted()) is not None:
            return result
        try:
            message = self._exchange.checked(self._outgoing, self._compose(fill))
            self._exchange.offer(message, patience, self.wait_for_cancels)
        except CallFailed as failure:
            return self.fail(failure.reason)
        return RUNNING

    def _compose(self, fill: Callable[[Any], Any]) -> Any:
        """Make the message from the ports, and let a hook fill it in. Raises CallFailed."""
        try:
            message = self._make()
        except ValueError as error:
            raise CallFailed(str(error)) from None
        filled = fill(message)
        return message if filled is None else filled

    def _keep(self, reply: Any) -> None:
        store(reply, self._targets)
        self._reply.set(reply)

    def _judge(self, reply: Any) -> Result:
        answer = None if self._success_if is None else bool(self._success_if())
        test = f": {self._success_if.describe()}" if self._success_if and not answer else ""
        reason = objection(reply, self._exchange.client.name, answer, test)
        return self.fail(reason) if reason else SUCCESS
