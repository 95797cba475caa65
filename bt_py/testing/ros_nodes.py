"""Another ROS node as a test plays it: its parameters and its lifecycle."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from bt_py.ros.nodes.node_clients import STATES, TOWARDS, parameter_value, value_in
from bt_py.testing.errors import UsageError, refuse
from bt_py.transport.memory.graph import Graph
from bt_py.transport.memory.messages import as_open

__tracebackhide__ = True
_NUMBERS = {state: number for number, state in STATES.items()}
_NAMES = dict(step for steps in TOWARDS.values() for step in steps.values())
"""The name of each transition, by its number."""
_LEADS_TO = {
    "configure": "inactive",
    "cleanup": "unconfigured",
    "activate": "active",
    "deactivate": "inactive",
    "shutdown": "finalized",
}


class PlayedNode:
    """Answers SetParameter, GetParameter and SetLifecycleState. A test may assign to its state."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.name, self._graph = name, graph
        self.parameters: dict[str, Any] = {}
        """The declared parameters. Each has the type of its value, or any type if that is None."""
        self.state = "unconfigured"
        self.transitions: list[str] = []
        """Every transition that it has been asked for."""
        self._refusals: dict[str, str] = {}
        self._services: dict[str, Callable[[Any], dict[str, Any]]] = {
            f"{name}/describe_parameters": self._describe,
            f"{name}/get_parameters": self._get,
            f"{name}/set_parameters": self._set,
            f"{name}/get_state": self._get_state,
            f"{name}/change_state": self._change_state,
        }
        for service, answer in self._services.items():  # one that the test plays itself stays
            graph.services.setdefault(service, partial(_reply_with, answer))

    def refuse(self, name: str, reason: str = "") -> PlayedNode:
        """From now on refuse to set this parameter, or fail this transition."""
        if name not in self.parameters and name not in _LEADS_TO:
            refuse("parameter or transition", name, [*self.parameters, *_LEADS_TO])
        self._refusals[name] = reason
        return self

    def accept(self) -> PlayedNode:
        """Refuse nothing any more."""
        self._refusals.clear()
        return self

    def leave(self) -> PlayedNode:
        """Go away, and answer nothing."""
        for service in self._services:
            self._graph.services.pop(service, None)
        return self

    def come_back(self) -> PlayedNode:
        """Be there again."""
        for service, answer in self._services.items():
            self._graph.services[service] = partial(_reply_with, answer)
        return self

    def _values(self, names: list[str]) -> list[dict[str, Any]]:
        values = [self.parameters[name] for name in names if name in self.parameters]
        return [{"type": 0} if each is None else parameter_value(each) for each in values]

    def _describe(self, request: Any) -> dict[str, Any]:
        types = [each["type"] for each in self._values(request.names)]
        return {"descriptors": [{"type": each, "dynamic_typing": False} for each in types]}

    def _get(self, request: Any) -> dict[str, Any]:
        return {"values": self._values(request.names)}

    def _set(self, request: Any) -> dict[str, Any]:
        results = []
        for each in request.parameters:
            is_set = each.name not in self._refusals
            if is_set:
                self.parameters[each.name] = value_in(each.value)
            results.append({"successful": is_set, "reason": self._refusals.get(each.name, "")})
        return {"results": results}

    def _get_state(self, _: Any) -> dict[str, Any]:
        if self.state not in _NUMBERS:
            raise UsageError(f"{self.name} cannot be {self.state!r}, only {', '.join(_NUMBERS)}")
        return {"current_state": {"id": _NUMBERS[self.state], "label": self.state}}

    def _change_state(self, request: Any) -> dict[str, Any]:
        name = _NAMES[request.transition.id]
        self.transitions.append(name)
        if name not in self._refusals:
            self.state = _LEADS_TO[name]
        return {"success": name not in self._refusals}


def _reply_with(
    answer: Callable[[Any], dict[str, Any]], request: Any, reply: Callable[[Any], None]
) -> None:
    reply(as_open(answer(request)))
