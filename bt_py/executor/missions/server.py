"""The goal server: it runs a tree for each client's goal, and gives each goal one answer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from bt_py.core.errors import TreeError
from bt_py.core.run import RunState, TreeRun, as_tree_error
from bt_py.core.tree import Tree
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.interface import ActionServer, ActionType, ServedGoal

_REVIEW = 0.01
_WAIT_FOR_SERVERS = 2.5
"""Seconds, at exit, for the tree's goals to end before our own clients are answered anyway."""
REPLACED = "a newer goal has taken its place"
CANCELLED = "its client cancelled it"


class ServedAction(ABC):
    """An action that we serve."""

    server: ActionServer
    """It is there once a GoalServer serves the action."""

    def __init__(self, name: str, type: ActionType) -> None:
        self.name, self.type = name, type

    @abstractmethod
    def failure(self, reason: str) -> Any:
        """Return the result for a goal that has no run to take one from."""


A = TypeVar("A", bound=ServedAction)


class ClientGoal(Generic[A]):
    """A goal that a client has sent us."""

    def __init__(self, action: A, handle: ServedGoal, now: float) -> None:
        self.action, self.handle = action, handle
        self.since = now
        """When it arrived or, once its run has ended, when that was."""
        self.run: TreeRun | None = None
        self.succeeded = False
        self.result = action.failure("the result could not be made")


G = TypeVar("G", bound=ClientGoal[Any])


class GoalServer(ABC, Generic[A, G]):
    """Each goal is `waiting`, then `current`, then `ending` until its client can be answered.

    A subclass has the rules: who may wait, when a goal starts, and what its result is.
    """

    goal_class: type[G]

    def __init__(self, ros: RosRuntime) -> None:
        self.active = False
        """Whether goals are accepted."""
        self.actions: list[A] = []
        self.waiting: list[G] = []
        self.current: G | None = None
        self.ending: list[G] = []
        self._ros, self._log = ros, ros.log
        self._retired: list[ActionServer] = []
        self._stop_reason = ""
        self._reviewing = ros.loop.timer(_REVIEW, self.review)

    def serve(self, action: A, keep_results: float, keeps_goals: bool = False) -> None:
        """Put an action on the graph."""
        while self._retired:
            self._retired.pop().close()
        handler, transport = _Handler(self, action), self._ros.transport
        action.server = transport.serve_action(
            action.type, action.name, handler, keep_results, keeps_goals
        )
        self.actions.append(action)

    def begun(self) -> list[G]:
        """Return the goals that have got a run, and are not answered yet."""
        return [*filter(None, [self.current]), *self.ending]

    def accepts(self, action: A) -> bool:
        """Tell whether a goal of this action may come in now."""
        return self.active

    def receive(self, action: A, handle: ServedGoal) -> None:
        """Take a goal that has been accepted."""
        self.review()
        goal = self.goal_class(action, handle, self._ros.steady.now())
        try:
            self._line_up(goal)
        except TreeError as error:
            self._refuse(goal, str(error))
        self.review()

    def review(self) -> None:
        """Act on cancels, give the answers that are due, and start a waiting goal."""
        for goal in self.waiting + self.begun():
            if goal.handle.cancel_requested():
                self._cancel(goal)
        for goal in [each for each in self.ending if self._may_answer(each)]:
            self.ending.remove(goal)
            self._answer(goal)
        while self.waiting and self._may_start(self.waiting[0]):
            goal = self.waiting.pop(0)
            try:
                self._start(goal)
            except Exception as error:  # whatever a plugin raises, the client must hear
                self._refuse(goal, str(as_tree_error(error)))
        for server in [each for each in self._retired if not (self.ending or each.owes_results())]:
            self._retired.remove(server)
            server.close()
        if not self._needs_polling():
            self._reviewing.stop()
        elif not self._reviewing.running:
            self._reviewing.start()

    def stop(self, reason: str) -> None:
        """End every goal."""
        for goal in self.waiting + self.begun():
            self._end(goal, reason)

    def close(self, at_exit: bool = False) -> None:
        """Serve no more. Each action stays on the graph until its clients have their results."""
        self._retired += [action.server for action in self.actions]
        self.actions = []
        self._reviewing.start(0.0)
        if at_exit:
            self._ros.loop.timer(_WAIT_FOR_SERVERS, self._answer_all).start()
        else:
            self._answer_all()

    def owes_answers(self) -> bool:
        """Tell whether, after `close`, a client may still be without its result."""
        return bool(self._retired)

    @abstractmethod
    def _line_up(self, goal: G) -> None:
        """Add a new goal to `waiting`, or raise TreeError."""

    @abstractmethod
    def _may_start(self, goal: G) -> bool:
        """Tell whether the first waiting goal has waited enough."""

    @abstractmethod
    def _start(self, goal: G) -> None:
        """Give a goal its run with `_follow`, and start that. Raise TreeError to refuse it."""

    @abstractmethod
    def _conclude(self, goal: G, run: TreeRun, reason: str) -> None:
        """Settle the result of a goal whose run has ended. After SUCCESS there is no `reason`."""

    @abstractmethod
    def _may_answer(self, goal: G) -> bool:
        """Tell whether the goals that its run sent have been waited for enough."""

    def _cancel(self, goal: G) -> None:
        self._end(goal, CANCELLED)

    def _needs_polling(self) -> bool:
        return bool(self.ending or self._retired)

    def _follow(self, goal: G, run: TreeRun) -> None:
        self.current, goal.run = goal, run
        self._stop_reason = "the tree was stopped"
        run.subscribe(self._on_state)

    def _end(self, goal: G, reason: str) -> None:
        if goal in self.waiting:
            self.waiting.remove(goal)
            self._refuse(goal, reason)
        elif goal.run is not None and goal is self.current:
            self._stop_reason = reason
            goal.run.stop()
        elif goal.run is not None and not goal.run.under_way:
            goal.run.resources.cancel_goals()  # one may have been left to finish

    def _refuse(self, goal: G, reason: str, result: Any = None) -> None:
        self._log.warning(f"a goal of {goal.action.name} is not run: {reason}")
        goal.result = goal.action.failure(reason) if result is None else result
        self._answer(goal)

    def _answer(self, goal: G) -> None:
        goal.handle.finish(goal.succeeded, goal.result)

    def _answer_all(self) -> None:
        while self.ending:
            self._answer(self.ending.pop())

    def _on_state(self, run: TreeRun) -> None:
        goal = self.current
        if goal is not None and goal.run is run and not run.under_way:
            self.current, goal.since = None, self._ros.steady.now()
            self.ending.append(goal)
            self._reviewing.start(0.0)
            self._conclude(goal, run, why_ended(run.state, run.error, run.tree, self._stop_reason))


def why_ended(state: RunState, error: TreeError | None, tree: Tree, stop_reason: str) -> str:
    """Return the reason for a run's end, with its node. After SUCCESS it is empty."""
    if state is RunState.SUCCESS:
        return ""
    if state is RunState.IDLE:
        return stop_reason
    failure = tree.failure if state is RunState.FAILURE else None
    return str(error or failure or f"the tree was {state.name}")


class _Handler(Generic[A]):
    """The GoalHandler of one action."""

    def __init__(self, server: GoalServer[A, Any], action: A) -> None:
        self._server, self._action = server, action

    def accepts(self, request: Any) -> bool:
        return self._server.accepts(self._action)

    def on_goal(self, goal: ServedGoal) -> None:
        self._server.receive(self._action, goal)

    def on_cancel(self, goal: ServedGoal) -> None:
        self._server.review()
