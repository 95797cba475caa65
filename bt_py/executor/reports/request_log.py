"""The log's lines about goals and service calls: when each went out, and what became of it."""

from __future__ import annotations

from collections.abc import Callable
from logging import INFO, WARNING
from typing import Any
from weakref import WeakSet

from bt_py.core.engine.node import Node
from bt_py.monitor.log.repeats import RepeatLimiter, without_numbers
from bt_py.monitor.log.values import brief_message
from bt_py.ros.nodes.node_clients import NodeClient
from bt_py.ros.requests.client import SentGoal
from bt_py.ros.requests.goal import GoalRequest
from bt_py.ros.requests.request import Request
from bt_py.transport.goal_protocol import Outcome

WhyHalted = Callable[[Node], str]
_RECALLED_ENDS = {Outcome.SUCCEEDED: "has succeeded", None: "its server does not know it"}
_LOOKS = ("/get_state", "/describe_parameters")
"""The calls that only prepare a change to another node. If one fails, its node says so."""


class RequestLog:
    """Notes each change of a request at once, and words it later, when the cause is known."""

    def __init__(self, limiter: RepeatLimiter) -> None:
        self._limiter = limiter
        self._new: dict[Request[Any], None] = {}
        self._open: dict[Request[Any], str] = {}
        """The requests whose end is still to be logged, each with what was logged of its halt."""
        self._ended: WeakSet[Request[Any]] = WeakSet()
        """A call ends at its second change."""

    def on_change(self, request: Request[Any]) -> None:
        """Note that a request has gone out, been halted or ended."""
        if request.node.node_facts.answers_anew:
            return  # it asks again and again, and its node's failure says when the answer is no
        if isinstance(request.node, NodeClient) and request.client.name.endswith(_LOOKS):
            return
        if request not in self._open and request not in self._new:
            if request not in self._ended:
                self._new[request] = None
        elif request.kind != "goal":
            self._ended.add(request)

    def has_request(self, node: Node) -> bool:
        """Tell whether a node waits for a goal or a call."""
        return any(each.node is node and not each.is_given_up for each in self._open)

    def log_ends(self) -> None:
        """Log the ends that need no explaining."""
        self._log_open(None)

    def log_all(self, why_halted: WhyHalted) -> None:
        """Log all that has happened. A new request comes last, since it may have waited."""
        self._log_open(why_halted)
        if self._new:
            new, self._new = self._new, {}
            for request in new:
                self._open[request] = ""
                if request.sent_at is not None:
                    self._log(request, INFO, "was sent" + _arguments(request))
            self._log_open(why_halted)

    def _log_open(self, why_halted: WhyHalted | None) -> None:
        for request, logged in list(self._open.items()):
            goal = request.goal if isinstance(request, GoalRequest) else None
            if (halt := _halt_of(request, goal)) and halt != logged:
                if why_halted is None:
                    continue
                is_cut_short = goal is not None and goal.was_cut_short
                why = "its finish_if no longer holds" if is_cut_short else why_halted(request.node)
                self._log(request, INFO, f"{halt}: {why}" if why else halt)
                self._open[request] = halt
            if request in self._ended if goal is None else not goal.unresolved:
                del self._open[request]
                self._ended.add(request)
                self._log(request, *(_end_of_call(request) if goal is None else _end_of_goal(goal)))

    def _log(self, request: Request[Any], level: int, event: str) -> None:
        owner, server = request.node.node_path, request.client.name
        text = f"the {request.kind} of {owner} on {server} {event}"
        self._limiter.write(level, text, key=(owner, server, without_numbers(event)))


def _arguments(request: Request[Any]) -> str:
    fields = brief_message(request.message) if request.kind != "goal" else "{}"
    return "" if fields == "{}" else f" with {fields}"


def _halt_of(request: Request[Any], goal: SentGoal | None) -> str:
    if request.kind == "stream":
        return "is being stopped" if request.is_given_up and request.failure is None else ""
    if goal is None:
        return "cannot be recalled" if request.is_given_up and request.reply is None else ""
    if goal.outcome is Outcome.WITHDRAWN and not goal.is_recalled:
        return "is being cancelled"
    return "is left to finish" if goal.finishing else ""


def _end_of_call(call: Request[Any]) -> tuple[int, str]:
    if call.failure is not None:
        return WARNING, f"has failed: {call.failure.reason}"
    if call.kind == "stream":
        return INFO, "has ended with its stop message"
    reply = call.late_reply() if call.reply is None else call.reply
    if reply is None:
        return WARNING, "has had no reply, and may or may not have been carried out"
    fields = brief_message(reply)
    return INFO, "was answered" + ("" if fields == "{}" else f" with {fields}")


def _end_of_goal(goal: SentGoal) -> tuple[int, str]:
    assert goal.outcome is not None
    if goal.is_replaced and goal.outcome is Outcome.ABORTED:  # that is how servers end those
        return INFO, "was replaced"
    if goal.outcome is not Outcome.WITHDRAWN:
        return INFO if goal.outcome is Outcome.SUCCEEDED else WARNING, goal.outcome.value
    if goal.is_recalled:
        end = _RECALLED_ENDS.get(goal.server_outcome, "has stopped")
        return INFO, f"is from before the restart, and {end}"
    if goal.server_outcome is Outcome.SUCCEEDED:
        return INFO, "succeeded before the cancel took effect"
    if goal.server_outcome is None and goal.cut_off:
        return WARNING, Outcome.LOST.value
    return INFO, "has stopped"
