"""Actions in memory. A request reaches its server at once, and the reply comes in the next wait."""

from __future__ import annotations

import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from bt_py.transport.goal_protocol import CancelReply, Outcome
from bt_py.transport.interface import GoalHandler, GoalListener, Raw
from bt_py.transport.memory.graph import Graph
from bt_py.transport.memory.messages import as_sent

_KEPT_FEEDBACK = 100


@dataclass(eq=False)
class ServerGoal:
    """A goal as its server has it. It is a ServedGoal once it has been accepted."""

    id: bytes
    request: Any
    client: ActionClient
    """The one that has sent it. Others get its feedback once they have asked for its result."""
    accepted: bool = False
    cancelling: bool = False
    outcome: Outcome | None = None
    result: Any = None
    result_is_wanted_by: dict[ActionClient, None] = field(default_factory=dict)

    def acknowledge(self, accepted: bool) -> None:
        """Accept or reject it."""
        self.accepted, self.outcome = accepted, None if accepted else Outcome.REJECTED
        self.client.hear(self.id, lambda listener: listener.on_acknowledgement(accepted))

    def cancel_requested(self) -> bool:
        return self.cancelling

    def publish_feedback(self, feedback: Any) -> None:
        for client in {self.client: None, **self.result_is_wanted_by}:
            client.feedback.append((self.id, feedback))

    def finish(self, succeeded: bool, result: Any) -> None:
        failure = Outcome.CANCELED if self.cancelling else Outcome.ABORTED
        self.end(Outcome.SUCCEEDED if succeeded else failure, result)

    def end(self, outcome: Outcome, result: Any) -> None:
        """End it in any way."""
        self.outcome, self.result = outcome, result
        self.send_result()

    def send_result(self) -> None:
        """Send the result, if there is one and it has been asked for."""
        outcome = self.outcome
        if outcome is not None:
            for client in self.result_is_wanted_by:
                client.hear(self.id, lambda listener: listener.on_result(outcome, self.result))


@dataclass(eq=False)
class Server:
    """The protocol's side of a server. `on_cancel` says whether it agrees to a cancel."""

    on_goal: Callable[[ServerGoal], None]
    on_cancel: Callable[[ServerGoal], bool]
    id: bytes = field(default_factory=lambda: uuid.uuid4().bytes)
    goals: dict[bytes, ServerGoal] = field(default_factory=dict)
    keeps_goals: bool = False
    """Whether it says that it will know its goals after a restart."""


class ActionClient:
    """A RawActionClient."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.name = name
        self.feedback: deque[tuple[bytes, Raw]] = deque(maxlen=_KEPT_FEEDBACK)
        self._graph = graph
        self._listeners: dict[bytes, GoalListener] = {}

    def hear(self, goal_id: bytes, reply: Callable[[GoalListener], None]) -> None:
        """Take a reply, as a call to make on the goal's listener in the next wait."""

        def deliver() -> None:
            if goal_id in self._listeners:
                reply(self._listeners[goal_id])

        self._graph.post(deliver)

    def ready(self) -> bool:
        return self.name in self._graph.action_servers

    def allow_lazy_results(self) -> None:
        """Nothing is serialised here, so there is nothing to save."""

    def servers(self) -> frozenset[bytes]:
        return frozenset([self._graph.action_servers[self.name].id] if self.ready() else [])

    def keeps_goals(self) -> bool:
        return self.ready() and self._graph.action_servers[self.name].keeps_goals

    def probe_servers(self, on_reply: Callable[[int], None]) -> None:
        if self.ready():
            self._graph.post(on_reply, 1)

    def send_goal(self, goal_id: bytes, goal: Any, listener: GoalListener | None) -> None:
        if listener is not None:
            self._listeners[goal_id] = listener
        if self.ready():
            server = self._graph.action_servers[self.name]
            server.goals[goal_id] = ServerGoal(goal_id, as_sent(goal), self)
            server.on_goal(server.goals[goal_id])

    def listen(self, goal_id: bytes, listener: GoalListener) -> None:
        self._listeners[goal_id] = listener

    def request_cancel(self, goal_id: bytes) -> None:
        if not self.ready():
            return
        goal = self._accepted(goal_id)
        if goal is None:
            reply = CancelReply.UNKNOWN
        elif goal.cancelling or goal.outcome is not None:
            reply = CancelReply.TOO_LATE
        else:
            goal.cancelling = self._graph.action_servers[self.name].on_cancel(goal)
            reply = CancelReply.AGREED if goal.cancelling else CancelReply.REFUSED
        self.hear(goal_id, lambda listener: listener.on_cancel_reply(reply))

    def request_result(self, goal_id: bytes) -> None:
        if not self.ready():
            return
        goal = self._accepted(goal_id)
        if goal is None:
            self.hear(goal_id, lambda listener: listener.on_result(Outcome.LOST, None))
        else:
            goal.result_is_wanted_by[self] = None
            goal.send_result()

    def _accepted(self, goal_id: bytes) -> ServerGoal | None:
        goal: ServerGoal | None = self._graph.action_servers[self.name].goals.get(goal_id)
        return goal if goal is not None and goal.accepted else None

    def forget(self, goal_id: bytes) -> None:
        self._listeners.pop(goal_id, None)

    def take_feedback(self) -> list[tuple[bytes, Raw]]:
        return [self.feedback.popleft() for _ in range(len(self.feedback))]

    def view_feedback(self, raw: Raw) -> Any:
        return raw

    def close(self) -> None:
        self._listeners.clear()


class HandlerServer:
    """An ActionServer: a server whose decisions a GoalHandler makes."""

    def __init__(self, graph: Graph, name: str, handler: GoalHandler, keeps_goals: bool) -> None:
        self.name = name
        self._graph, self._handler = graph, handler
        self._server = Server(lambda goal: graph.post(self._admit, goal), self._agree)
        self._server.keeps_goals = keeps_goals
        graph.action_servers[name] = self._server

    def _admit(self, goal: ServerGoal) -> None:
        goal.acknowledge(self._handler.accepts(goal.request))
        if goal.accepted:
            self._handler.on_goal(goal)

    def _agree(self, goal: ServerGoal) -> bool:
        self._graph.post(self._handler.on_cancel, goal)
        return True

    def submit(self, request: Any) -> None:
        ActionClient(self._graph, self.name).send_goal(uuid.uuid4().bytes, request, None)

    def restore(self, goal_id: bytes, request: Any, cancel_requested: bool) -> ServerGoal:
        nobody = ActionClient(self._graph, self.name)
        self._server.goals[goal_id] = ServerGoal(goal_id, request, nobody, True, cancel_requested)
        return self._server.goals[goal_id]

    def feedback_is_heard(self) -> bool:
        return True

    def owes_results(self) -> bool:
        return bool(self._graph.under_way)

    def close(self) -> None:
        del self._graph.action_servers[self.name]
