"""The action servers and services that a test plays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.testing.errors import UsageError
from bt_py.transport.goal_protocol import Outcome
from bt_py.transport.interface import ActionType, ServiceType
from bt_py.transport.memory.actions import Server, ServerGoal
from bt_py.transport.memory.graph import Graph
from bt_py.transport.messages import MessageKind, whole_or_fields

__tracebackhide__ = True
TICK_FIRST = "; tick the tree first"
"""The usual `hint`: what a test should do whose server has nothing to answer."""


class PlayedAction:
    """An action server. At first it accepts every goal, obeys every cancel, and says no more.

    The tree hears of each step in its next tick. Steps return the server, so they can be chained.
    A message is given as keywords, a dict or an object, and is about the newest running goal.
    """

    def __init__(
        self,
        graph: Graph,
        name: str,
        kind: ActionType,
        hint: Callable[[], str] = lambda: TICK_FIRST,
    ) -> None:
        self.name, self._hint = name, hint
        self.goals: list[Any] = []
        """Every goal that has arrived."""
        self._graph, self.kind = graph, kind
        self._accepts: bool | None = True
        self._cancels = "obey"
        self._server = graph.action_servers[name] = Server(self._on_goal, self._on_cancel)
        self._asked_to_cancel: dict[ServerGoal, Any] = {}
        self._recent: list[ServerGoal] = []
        """The goals that had not ended at the last look, and any that have arrived since."""

    @property
    def running(self) -> list[Any]:
        """The goals that have arrived and have not ended."""
        return [goal.request for goal in self._unfinished()]

    @property
    def cancels(self) -> list[Any]:
        """The goals that the tree has asked it to cancel."""
        return list(self._asked_to_cancel.values())

    def accept(self) -> PlayedAction:
        """Accept the goals that are waiting for an answer, and later ones."""
        return self._answer_with(True)

    def reject(self) -> PlayedAction:
        """Reject the goals that are waiting for an answer, and later ones."""
        return self._answer_with(False)

    def hold(self) -> PlayedAction:
        """Answer no goal until `accept` or `reject`."""
        return self._answer_with(None)

    def feedback(self, message: Any = None, /, **fields: Any) -> PlayedAction:
        """Send feedback."""
        feedback = _message(self.kind.feedback, message, fields)
        self._newest().publish_feedback(feedback)
        return self

    def succeed(self, result: Any = None, /, **fields: Any) -> PlayedAction:
        """End the goal with success."""
        return self._end(Outcome.SUCCEEDED, result, fields)

    def abort(self, result: Any = None, /, **fields: Any) -> PlayedAction:
        """End the goal as aborted."""
        return self._end(Outcome.ABORTED, result, fields)

    def cancel(self, result: Any = None, /, **fields: Any) -> PlayedAction:
        """End the goal as cancelled, as if another client had asked for that."""
        return self._end(Outcome.CANCELED, result, fields)

    def refuse_cancels(self) -> PlayedAction:
        """Say no to cancels."""
        self._cancels = "refuse"
        return self

    def ignore_cancels(self) -> PlayedAction:
        """Agree to cancels, but go on."""
        self._cancels = "ignore"
        return self

    def obey_cancels(self) -> PlayedAction:
        """End a goal when asked to. That includes those whose cancel it has been ignoring."""
        self._cancels = "obey"
        for goal in self._unfinished():
            if goal.cancelling:
                goal.end(Outcome.CANCELED, self.kind.result.blank())
        return self

    def leave(self) -> PlayedAction:
        """Go away, with all its goals."""
        self._graph.action_servers.pop(self.name, None)
        self._server, self._recent = Server(self._on_goal, self._on_cancel), []
        return self

    def come_back(self) -> PlayedAction:
        """Be there again, as after a restart."""
        self._graph.action_servers[self.name] = self._server
        return self

    def _unfinished(self) -> list[ServerGoal]:
        self._recent = [goal for goal in self._recent if goal.outcome is None]
        return list(self._recent)

    def _newest(self) -> ServerGoal:
        if not self._unfinished():
            why = "they have all ended" if self.goals else "none has arrived"
            raise UsageError(f"{self.name} has no running goal: {why}{self._hint()}")
        goal = self._unfinished()[-1]
        if not goal.accepted:
            goal.acknowledge(True)
        return goal

    def _end(self, outcome: Outcome, given: Any, fields: Mapping[str, Any]) -> PlayedAction:
        result = _message(self.kind.result, given, fields)
        self._newest().end(outcome, result)
        return self

    def _answer_with(self, accepts: bool | None) -> PlayedAction:
        self._accepts = accepts
        self._answer()
        return self

    def _answer(self) -> None:
        for goal in self._unfinished():
            if not goal.accepted and self._accepts is not None:
                goal.acknowledge(self._accepts)

    def _on_goal(self, goal: ServerGoal) -> None:
        self.goals.append(goal.request)
        self._recent.append(goal)
        self._graph.post(self._answer)  # not at once: the test may still reject or hold it

    def _on_cancel(self, goal: ServerGoal) -> bool:
        self._asked_to_cancel[goal] = goal.request
        if self._cancels == "obey":
            goal.end(Outcome.CANCELED, self.kind.result.blank())
        return self._cancels != "refuse"


class PlayedService:
    """A service that answers only when the test says so."""

    def __init__(
        self,
        graph: Graph,
        name: str,
        kind: ServiceType,
        hint: Callable[[], str] = lambda: TICK_FIRST,
    ) -> None:
        self.name, self._hint = name, hint
        self.requests: list[Any] = []
        """Every request that has arrived."""
        self._graph, self.kind = graph, kind
        self._unanswered: list[Callable[[Any], None]] = []
        self._standing: Any = None
        self.come_back()

    def reply(self, response: Any = None, /, **fields: Any) -> PlayedService:
        """Answer the newest request that has no answer yet."""
        response = _message(self.kind.response, response, fields)
        if not self._unanswered:
            raise UsageError(f"{self.name} has no request to answer{self._hint()}")
        self._unanswered.pop()(response)
        return self

    def always(self, response: Any = None, /, **fields: Any) -> PlayedService:
        """Give this answer to every request from now on, as a ServiceCondition needs."""
        self._standing = _message(self.kind.response, response, fields)
        while self._unanswered:
            self._unanswered.pop(0)(self._standing)
        return self

    def leave(self) -> PlayedService:
        """Go away, and answer nothing."""
        self._graph.services.pop(self.name, None)
        self._unanswered.clear()
        return self

    def come_back(self) -> PlayedService:
        """Be there again."""
        self._graph.services[self.name] = self._on_request
        return self

    def _on_request(self, request: Any, reply: Callable[[Any], None]) -> None:
        self.requests.append(request)
        if self._standing is None:
            self._unanswered.append(reply)
        else:
            reply(self._standing)


def _message(kind: MessageKind, whole: Any, fields: Mapping[str, Any]) -> Any:
    try:
        return kind.convert(whole_or_fields(whole, fields), {})
    except (TreeError, ValueError) as error:
        raise UsageError(str(error)) from None
