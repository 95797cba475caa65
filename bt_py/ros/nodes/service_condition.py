"""ServiceCondition: a yes-or-no question to a service, which can guard a running action."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from bt_py.core.data.ports import Input
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.result import Failure, Result
from bt_py.core.status import RUNNING
from bt_py.ros.config.options import SECONDS
from bt_py.ros.nodes.service import RosService
from bt_py.ros.requests.request import Options
from bt_py.ros.requests.server_probe import SECOND_REPLY
from bt_py.ros.requests.service import ServiceRequest
from bt_py.ros.requests.verdict import CallFailed

_QUESTIONS_PER_MAX_AGE = 10
_AT_ONCE = Options(timeout=math.inf, wait_for_cancels=False)
"""A question goes out within the tick. `max_age`, on the tree's clock, limits its wait."""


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
    _question: ServiceRequest | None = None
    """The one that has gone out, and has no reply yet."""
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

    def _lacks_reply(self, reason: str) -> Failure:
        self._outputs.begin()
        self._outputs.end()
        return self.no_data(reason)

    def tick(self) -> Result:
        requests, now = self._requests, self.context.clock.now()
        is_waiting, was_left_out = self.node_status is RUNNING, requests.turn - self._turn > 1
        is_guard = self._was_guard if is_waiting else _guards_something(self)
        is_new = was_left_out or not (is_guard or is_waiting)
        self._was_guard = is_guard
        self._turn = requests.turn
        try:
            request = self._compose(self.make_request)
            if is_new:
                self._start_asking(request, now)
            elif is_waiting:
                for each in self._ahead:
                    each._keep_turn()
            self._notice_change(request, now, is_answered=self._take_reply(now))
            if is_guard or self._answer is None:
                self._ask_if_due(request, now)
        except CallFailed as failure:
            self._turn = -math.inf
            return self._lacks_reply(failure.reason)
        if (result := self._fresh_result()) is not None:
            if self._changed_at is not None:
                requests.hold_requests()  # nothing new may start on the answer to another question
            return result
        return self._without_answer(now, is_new or is_waiting, is_guard)

    def _fresh_result(self) -> Result | None:
        answer = self._answer
        if answer is None or self.context.clock.now() - answer.asked_at > self.max_age:
            return None
        return answer.result

    def _keep_turn(self) -> None:
        """Count as ticked, or it would wait again on its next tick and so halt what it guards."""
        turn = self._requests.turn
        if self._turn == turn - 1 and self._fresh_result() is not None:
            self._turn = turn

    def _without_answer(self, now: float, may_wait: bool, is_guard: bool) -> Result:
        if is_guard:
            limit, waited = self.max_age, now - self._began_at
        else:
            limit, waited = self.timeout, self.host.steady.now() - self._waiting_since
        if may_wait and waited < limit:
            if is_guard:  # a PipelineSequence goes on past a RUNNING child
                self._requests.hold_requests()
            return RUNNING
        if not self._client.ready():
            return self._lacks_reply(f"no server for {self._server} within {limit:g} s")
        return self._lacks_reply(f"no reply from {self._server} within {self.max_age:g} s")

    def _start_asking(self, request: Any, now: float) -> None:
        self.rewind()
        self._client = self._open_client()
        self._server = self._client.name
        self._turn, self._last_request = self._requests.turn, request
        self._began_at, self._waiting_since = now, self.host.steady.now()
        self._asked_at = -math.inf
        self._ahead = tuple(each for each in _conditions_before(self) if each._turn == self._turn)

    def _take_reply(self, now: float) -> bool:
        """Judge a reply that has come. Tell whether one has, that is newer than any change."""
        if now - self._asked_at > self.max_age:
            self._drop_question()
        if self._question is None:
            return False
        try:
            response = self._question.poll(lambda: None)
        except CallFailed as failure:
            result: Result = self._lacks_reply(failure.reason)
        else:
            if response is None:
                return False
            self._outputs.begin()
            self._keep(response)
            result = self.on_response(response)
            self._outputs.end()
        self._drop_question()
        self._answer = _Answer(result, self._asked_at)
        return self._changed_at is None or self._asked_at >= self._changed_at

    def _notice_change(self, request: Any, now: float, is_answered: bool) -> None:
        if is_answered and (self._changed_at is not None or self._keeps_changing):
            self._changed_at, self._keeps_changing = None, request != self._last_request
        elif self._changed_at is None and not self._keeps_changing:
            self._changed_at = now if request != self._last_request else None

    def _ask_if_due(self, request: Any, now: float) -> None:
        is_due = now - self._asked_at >= self.max_age / _QUESTIONS_PER_MAX_AGE
        if self._question is not None or not (is_due or self._changed_at is not None):
            return
        if self.wait_for_cancels and self._requests.held_by_cancel():
            return
        question = ServiceRequest(self._requests, self, self._client, _AT_ONCE)
        question.twin_wait = min(SECOND_REPLY, self.max_age / 4)
        question.poll(lambda: self._checked(request))
        if question.sent_at is not None:
            self._question, self._last_request, self._asked_at = question, request, now

    def _drop_question(self) -> None:
        question, self._question = self._question, None
        if question is not None:
            question.give_up()
            question.forget()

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
