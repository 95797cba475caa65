"""What the nodes that send goals and calls share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, ClassVar

from bt_py.core.data.arguments import Key
from bt_py.core.data.blackboard import MISSING, Computed, Entry
from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import StatefulAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.late_success import success_writes_keys
from bt_py.core.engine.node import Code, Node
from bt_py.core.engine.state import Until
from bt_py.core.result import Failure, Result
from bt_py.core.status import SUCCESS
from bt_py.ros.nodes.fields import FieldInputs, FieldOutputs, MessageScript, store
from bt_py.ros.pool import Resource
from bt_py.ros.requests.history import History
from bt_py.ros.requests.outputs import Outputs
from bt_py.ros.requests.request import Options, Request, checked
from bt_py.ros.requests.run_requests import RunRequests
from bt_py.ros.requests.verdict import CallFailed, objection
from bt_py.ros.resources import TreeResources, resources_of
from bt_py.transport.messages import MessageKind


def known_at_load(node: Node, attribute: str) -> bool:
    """Tell whether a port has a name yet. Empty text only keeps a key's place."""
    return all(
        isinstance(each, Computed) or (each.value is not MISSING and str(each.value) != "")
        for each in _sources(node, attribute)
    )


def _sources(node: Node, attribute: str) -> Iterable[Entry]:
    entry = node.bindings.get(attribute)
    return entry.sources() if entry is not None and entry.key else ()


class Caller(StatefulAction):
    """A node that makes requests. Its run remembers them over a pause, but not beyond its end."""

    @cached_property
    def _requests(self) -> RunRequests:
        return resources_of(self.context).requests

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        super().reset_state(reached)
        history = self._requests.histories.get(self)
        if history is not None:
            history.has_sent_since_halt &= reached < Until.HALTED
            if self.awaits_resume:
                return
            if history and self._counts_late_reply():
                self._requests.set_aside(self)
            history.forget_all()

    def _counts_late_reply(self) -> bool:
        """Tell whether a reply matters that comes once a halt and the end of the run are past."""
        return False

    def _is_finishing(self) -> bool:
        return self._requests.is_finishing(self)


class ClientNode(Caller):
    """A node that sends one request, made from its ports, and judges the reply."""

    node_facts = Facts(waits_for_reply=True)
    wait_for_cancels = Input(
        bool, default=True, description="false lets it go out while a cancelled goal still lives"
    )
    success_if = MessageScript(
        name="success_if",
        default=None,
        description="a script on the reply's fields; without it, a reply that refuses fails",
    )

    _noun: ClassVar[str]
    """What its message is called."""
    _request: Request[Any] | None = None
    _server = ""
    """The full name of the server of its latest request."""
    _why_not_again = ""
    """Why it must not send, now that it resumes, if it must not."""

    @property
    def host(self) -> TreeResources:
        """The ROS side of the program; `host.node` is its rclpy node."""
        return resources_of(self.context)

    def _open_client(self) -> Resource:
        """Return the client for the server that its ports name now."""
        raise NotImplementedError

    def _await_server(self, client: Resource, name_port: str) -> None:
        """Have the first tick wait for it, unless the tree may change the name before its use."""
        self.host.named_by.setdefault(client, []).append(list(_sources(self, name_port)))

    def _before_sending(self) -> None:
        """Do what must happen just before its request goes out."""

    def _attach(
        self,
        inputs: FieldInputs,
        outgoing: MessageKind,
        outputs: FieldOutputs,
        incoming: MessageKind,
    ) -> None:
        self._outgoing, self._incoming = outgoing, incoming
        self._make = inputs.attach(self, outgoing)
        self._targets = outputs.attach(self, incoming)
        self._reply = Entry("the reply")
        self._success_if = ClientNode.success_if.attach(self, incoming, self._reply)

    @cached_property
    def _outputs(self) -> Outputs:
        defaults = {name: port.default_argument for name, port in self.ports.items()}
        given = {**defaults, **self.spec.ports}.items()
        uses = [(port, each) for name, each in given if each and (port := self.find_port(name))]
        entry, enums = self.blackboard.entry, self.context.enums
        written = [entry(key) for port, argument in uses for key in port.writes(argument)]
        read = [entry(key) for port, argument in uses for key in port.reads(argument, enums)]
        feedback = [
            entry(each.name)
            for name, each in self.spec.ports.items()
            if name.partition(".")[0] == "feedback" and isinstance(each, Key)
        ]
        return Outputs(self._requests.replied_keys, written, read, feedback)

    def _finish_loading(self) -> Code:
        self._outputs.watch()
        return super()._finish_loading()

    def _begin(self, cls: type[Request[Any]], timeout: float, **more: Any) -> None:
        """Start on the node's request. `more` has further Options."""
        why_not_again, self._why_not_again = self._why_not_again, ""
        options = Options(
            timeout,
            self.wait_for_cancels,
            takes_late_reply=self._takes_late_reply,
            why_not_again=why_not_again,
            before_sending=self._before_sending,
            **more,
        )
        requests, client = self._requests, self._open_client()
        requests.histories[self].start_again()
        self._request = requests.begin(cls(requests, self, client, options))
        self._server = client.name
        self._outputs.begin()

    def _release_work(self) -> None:
        request, self._request = self._request, None
        if request is not None:
            is_open = request.reply is None and request.failure is None
            self._requests.end(request, keep=is_open and self._counts_late_reply())
            self._outputs.end(is_paused=self.awaits_resume)

    def _refuse_to_resume(self) -> Failure | None:
        refusal = super()._refuse_to_resume()
        if refusal is None or not self._requests.histories.get(self):
            return refusal
        self._why_not_again = refusal.reason  # the interrupted request may have succeeded
        return None

    def _counts_late_reply(self) -> bool:
        return self.node_acts() and success_writes_keys(self)

    def _adopt_late_reply(self, history: History) -> bool:
        """Take back requests that were set aside, if one has succeeded. Resuming then ends it."""
        replies = (each.reply for each in history.saved() if each.reply is not None)
        if not any(map(self._takes_late_reply, replies)):
            return False
        self._requests.histories[self], self._why_not_again = history, "its run has ended"
        return True

    def _takes_late_reply(self, reply: Any) -> bool:
        self._reply.set(reply)
        return not self._objection(reply)

    def _compose(self, fill: Callable[[Any], Any]) -> Any:
        """Make the message from the ports, and let a hook fill it in. Raises CallFailed."""
        try:
            message = self._make()
        except ValueError as error:
            raise CallFailed(str(error)) from None
        filled = fill(message)
        return message if filled is None else filled

    def _checked(self, message: Any) -> Any:
        return checked(self._outgoing, message, self._noun)

    def _keep(self, reply: Any) -> None:
        store(reply, self._targets)
        self._reply.set(reply)

    def _objection(self, reply: Any) -> str:
        answer = None if self._success_if is None else bool(self._success_if())
        test = f": {self._success_if.describe()}" if self._success_if and not answer else ""
        return objection(reply, self._incoming, self._server, answer, test)

    def _judge(self, reply: Any) -> Result:
        reason = self._objection(reply)
        return self.fail(reason) if reason else SUCCESS
