"""ServiceCondition: a yes-or-no question to a service, which can guard a running action."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bt_py.core.data.ports import Input
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.result import Failure, Result
from bt_py.core.status import RUNNING
from bt_py.ros.config.options import SECONDS
from bt_py.ros.nodes.service import RosService
from bt_py.ros.requests.server_probe import SECOND_REPLY
from bt_py.ros.requests.verdict import CallFailed
from bt_py.ros.resources import ServiceClient

_QUESTIONS_PER_MAX_AGE = 10


@dataclass
class _Question:
    """A request that has gone out. Its times are on the tree's clock."""

    client: ServiceClient
    asked_at: float
    servers: int
    number: int = 0
    replies: list[Any] = field(default_factory=list)


class _Answer(NamedTuple):
    result: Result
    asked_at: float


class ServiceCondition(RosService):
    """Asks a service for a yes or no. In front of a running action it keeps asking, as a guard.

    It is RUNNING until the first answer, since it has none to give. As a guard it then answers at
    once from the latest reply. A reply counts for `max_age` seconds from when it was asked for;
    without one, the node fails for lack of data. The hooks are those of RosService.
    """

    node_facts = Facts(acts=False, may_end_at_once=True, answers_anew=True)
    max_age: Any = Input(SECONDS, default=1.0, description="seconds for which an answer counts")
    wait_for_cancels = Input(bool, default=False, description="true holds it back like a goal")
    _question: _Question | None = None
    _answer: _Answer | None = None
    _was_guard = False
    _turn = -math.inf
    """The turn of the run in which it was last ticked."""
    _changed_at: float | None = None
    """When the request changed, until an answer has come that was asked for after that."""
    _keeps_changing = False
    """Whether it changes faster than answers come. Waiting for one would then never end."""
    _ahead: tuple[ServiceCondition, ...] = ()
    """Those that answered just before it began to wait. A Sequence skips them during the wait."""

    def no_data(self, reason: str) -> Failure:
        """Make a FAILURE that is not a "no", for a reply that holds no answer."""
        return Failure(self, reason, no_data=True)

    def tick(self) -> Result:
        goals, now = self.host.goals, self.context.clock.now()
        is_waiting, was_left_out = self.node_status is RUNNING, goals.turn - self._turn > 1
        is_guard = self._was_guard if is_waiting else _guards_something(self)
        is_new = was_left_out or not (is_guard or is_waiting)
        self._was_guard = is_guard
        self._turn = goals.turn
        try:
            request = self._compose(self.make_request)
            if is_new:
                self._begin(request, now)
            elif is_waiting:
                for each in self._ahead:
                    each._keep_turn()
            self._notice_change(request, now, is_answered=self._take_reply(now))
            if is_guard or self._answer is None:
                self._ask_if_due(request, now)
        except CallFailed as failure:
            self._turn = -math.inf
            return self.no_data(failure.reason)
        if (result := self._fresh_result()) is not None:
            if self._changed_at is not None:
                goals.hold_requests()  # nothing new may start on the answer to another question
            return result
        return self._without_answer(now, is_new or is_waiting, is_guard)

    def _fresh_result(self) -> Result | None:
        answer = self._answer
        if answer is None or self.context.clock.now() - answer.asked_at > self.max_age:
            return None
        return answer.result

    def _keep_turn(self) -> None:
        """Count as ticked, or it would wait again on its next tick and so halt what it guards."""
        turn = self.host.goals.turn
        if self._turn == turn - 1 and self._fresh_result() is not None:
            self._turn = turn

    def _without_answer(self, now: float, may_wait: bool, is_guard: bool) -> Result:
        if is_guard:
            limit, waited = self.max_age, now - self._began_at
        else:
            limit, waited = self.timeout, self.host.steady.now() - self._waiting_since
        if may_wait and waited < limit:
            if is_guard:  # a PipelineSequence goes on past a RUNNING child
                self.host.goals.hold_requests()
            return RUNNING
        if obstacle := self._exchange.obstacle(waits=False):
            return self.no_data(f"{obstacle} within {limit:g} s")
        return self.no_data(f"no reply from {self._exchange.client.name} within {self.max_age:g} s")

    def _begin(self, request: Any, now: float) -> None:
        self.rewind()
        self._exchange.begin(self.host.service(self._service.name, self.service_name))
        self._turn, self._last_request = self.host.goals.turn, request
        self._began_at, self._waiting_since = now, self.host.steady.now()
        self._asked_at = -math.inf
        self._ahead = tuple(each for each in _conditions_before(self) if each._turn == self._turn)

    def _take_reply(self, now: float) -> bool:
        """Judge a reply that has come. Tell whether one has, that is newer than any change."""
        question = self._question
        if question is None:
            return False
        name, replies, age = question.client.name, question.replies, now - question.asked_at
        if age > self.max_age:
            self._drop_question()
            return False
        if not replies or (len(replies) < question.servers and age < self._twin_wait()):
            return False
        self._drop_question()
        if len(replies) > 1:
            result: Result = self.no_data(f"more than one server has the name {name}, and replied")
        else:
            self._keep(replies[0])
            result = self.on_response(replies[0])
        self._answer = _Answer(result, question.asked_at)
        return self._changed_at is None or question.asked_at >= self._changed_at

    def _twin_wait(self) -> float:
        return float(min(SECOND_REPLY, self.max_age / 4))

    def _notice_change(self, request: Any, now: float, is_answered: bool) -> None:
        if is_answered and (self._changed_at is not None or self._keeps_changing):
            self._changed_at, self._keeps_changing = None, request != self._last_request
        elif self._changed_at is None and not self._keeps_changing:
            self._changed_at = now if request != self._last_request else None

    def _ask_if_due(self, request: Any, now: float) -> None:
        is_due = now - self._asked_at >= self.max_age / _QUESTIONS_PER_MAX_AGE
        if self._question is not None or not (is_due or self._changed_at is not None):
            return
        if self._exchange.is_too_soon(waits=False) or self._exchange.obstacle(waits=False):
            return
        if self.wait_for_cancels and self.host.goals.held_by() is not None:
            return
        client, message = self._exchange.client, self._exchange.checked(self._outgoing, request)
        question = self._question = _Question(client, now, max(client.count_servers(), 1))

        def hear(reply: Any) -> None:
            question.replies.append(reply)
            self.context.wake()

        question.number = client.call(message, hear, question.servers)
        self._last_request, self._asked_at = request, now
        self._exchange.note_sending()

    def _drop_question(self) -> None:
        if self._question is not None:
            self._question.client.forget(self._question.number)
            self._question = None

    def rewind(self) -> None:
        self._drop_question()
        self._answer, self._changed_at, self._turn = None, None, -math.inf
        self._keeps_changing = False


def _guards_something(node: Node) -> bool:
    """Tell whether the nearest running control above a node has another child that is running."""
    while node.parent is not None and node.parent.node_status is not RUNNING:
        node = node.parent
    siblings = node.parent.children if node.parent is not None else ()
    return any(each is not node and each.node_status is RUNNING for each in siblings)


def _conditions_before(node: Node) -> Iterator[ServiceCondition]:
    """Yield those in the earlier children of each control above a node."""
    while node.parent is not None:
        siblings = node.parent.children
        earlier = list(siblings[: siblings.index(node)])
        while earlier:
            each = earlier.pop()
            earlier.extend(each.children)
            if isinstance(each, ServiceCondition):
                yield each
        node = node.parent
