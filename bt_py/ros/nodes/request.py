"""What action and service nodes share: waiting for their turn and their server, and the verdict."""

from __future__ import annotations

from typing import Any, ClassVar

from bt_py.core.data.blackboard import MISSING, Entry
from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import StatefulAction
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import Codec, State, Until
from bt_py.core.result import Failure, Result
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


_LATE_REPLY = Codec(lambda node, _: node._late_reply(), lambda _, reply: reply)


class Request(StatefulAction):
    """A node that sends one request and judges the reply.

    A request that a pause interrupts may succeed all the same. Resuming then takes its reply.
    """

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
    _restored_reply: Any = State(None, until=Until.NEVER, saved_as=_LATE_REPLY)
    """The reply to an interrupted request, as a snapshot has brought it."""
    _was_interrupted = False
    """Whether it has resumed, and has yet to learn what became of its last request."""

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
        self.host.goals.withdraw(self)
        self._held_since = None

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        if not self.awaits_resume:
            self._forget_interrupted()

    def _forget_interrupted(self) -> None:
        self._restored_reply, self._was_interrupted = None, False

    def _late_reply(self) -> Any:
        """Return the reply to the interrupted request, if that has been carried out."""
        return self._restored_reply

    def _late_reply_may_come(self) -> bool:
        raise NotImplementedError

    def _take_late_reply(self, reply: Any) -> Result | None:
        """Give the status for a late reply, or None if the work is to be done again."""
        raise NotImplementedError

    def _refuse_to_resume(self) -> Failure | None:
        if self._late_reply() is None and not self._late_reply_may_come():
            self._forget_interrupted()
            return super()._refuse_to_resume()
        self._was_interrupted = True
        return None

    def _settle_interrupted(self, server: str) -> Result | None:
        """Wait for the interrupted request's end, and judge it. None means: send a new one."""
        reply = self._late_reply()
        if reply is None and self._late_reply_may_come():
            self._waiting_since = self.host.steady.now()
            return RUNNING
        self._forget_interrupted()
        if reply is not None:
            self._reply.set(reply)
            has_succeeded = self._judge(reply, server) is SUCCESS
            if has_succeeded and (result := self._take_late_reply(reply)) is not None:
                return result
        return super()._refuse_to_resume()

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
        if self._was_interrupted and (result := self._settle_interrupted(client.name)) is not None:
            return result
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
        if (waiting := self._wait_for_turn(client, patience)) is not None:
            return waiting

        def send() -> None:
            if goals.tick_is_outdated() or (waits and goals.waits_for_finishing()):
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

    def _wait_for_turn(self, client: Resource, patience: float) -> Result | None:
        """Return the node's status if the request cannot go out yet."""
        goals, now, waits = self.host.goals, self.host.steady.now(), self.wait_for_cancels
        blocker = goals.held_by() if waits else None
        if blocker is not None:
            self._waiting_since = now
            self._held_since = now if self._held_since is None else self._held_since
            if now - self._held_since >= goals.cancel_timeout:
                return self.fail(f"held back, since {why_still_live(blocker)}")
            return RUNNING
        if waits and goals.waits_for_finishing():
            self._waiting_since, self._held_since = now, None
            return RUNNING
        if self._is_too_soon():
            self._waiting_since = now
            return RUNNING
        if self in goals.awaiting_disk:
            self._waiting_since = now
        if obstacle := self._obstacle(client):
            if now - self._waiting_since >= patience:
                return self.fail(f"{obstacle} within {patience:g} s")
            return RUNNING
        return None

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
