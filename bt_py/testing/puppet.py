"""One node under test: it behaves as it is, until the test scripts its results."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import Any, Final

from bt_py.core.engine.base_nodes import Condition
from bt_py.core.engine.node import Node
from bt_py.core.errors import NoData
from bt_py.core.result import Failure
from bt_py.core.result import Result as NodeResult
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.core.tree import Tree
from bt_py.nav2.nodes.clients import Nav2Action
from bt_py.ros.nodes.request import Request
from bt_py.testing.record import Record
from bt_py.testing.selection import UsageError
from bt_py.testing.stand_ins import StandIn
from bt_py.testing.wiring import Wiring

__tracebackhide__ = True


class _Special(Enum):
    NO_DATA = 0


NO_DATA: Final = _Special.NO_DATA
"""The result of a node that fails for lack of data."""
Result = Status | bool | _Special


class Puppet:
    """Sits between a node's conditions and its own code, and notes each start in a record."""

    def __init__(self, node: Node, record: Record, tree: Tree) -> None:
        self._tree = tree
        self.node = node
        self._record = record
        self._class = node.real if isinstance(node, StandIn) else type(node)
        self._results: deque[Result] = deque()
        self._outputs: Mapping[str, Any] = {}
        self._reason = ""
        self._inputs: dict[str, Any] = {}
        self.ever_scripted = False
        self.script((), {}, "")

    @cached_property
    def _wiring(self) -> Wiring:
        return Wiring(self.node, self._class)

    @property
    def scripted(self) -> bool:
        """Whether its results come from a script."""
        return bool(self._results)

    def script(self, results: Sequence[Result], outputs: Mapping[str, Any], reason: str) -> None:
        """Play these results from the next tick on; with none, behave as at first."""
        node = self.node
        allowed: list[Result] = [SUCCESS, FAILURE, NO_DATA]
        if not isinstance(node, Condition):
            allowed += [SKIPPED, RUNNING] if node._may_run else [SKIPPED]
        results = [SUCCESS if r is True else FAILURE if r is False else r for r in results]
        for result in results:
            if not any(result is each for each in allowed):
                names = ", ".join(each.name for each in allowed if isinstance(each, Enum))
                raise UsageError(f"{node.spec.label} cannot give {result!r}, only {names}")
        if not results and isinstance(node, StandIn):
            results = node.unscripted
        if outputs or reason:
            self._wiring.check_outputs(outputs)
            if not results:
                raise UsageError(f"give {node.spec.label} a result too, such as SUCCESS")
        self._results, self._outputs, self._reason = deque(results), dict(outputs), reason
        self.ever_scripted |= bool(results)
        self._tree.substitute(node, self._tick if results else None)

    def _tick(self) -> NodeResult:
        return self._play() if self.node.node_status is RUNNING else self._start()

    def _start(self) -> NodeResult:
        try:
            self._send(self._wiring.read())
        except NoData as error:
            return Failure(self.node, str(error), no_data=True)
        self._record.starts.append(self.node)
        if issubclass(self._class, Request):  # no server answers within the tick
            if self._results[0] is RUNNING:
                self._next()
            return RUNNING
        return self._play()

    def _send(self, inputs: dict[str, Any]) -> None:
        self._inputs = inputs
        self._record.sent.append((self.node, inputs))

    def _next(self) -> Result:
        return self._results.popleft() if len(self._results) > 1 else self._results[0]

    def _play(self) -> NodeResult:
        node, result = self.node, self._next()
        if result is NO_DATA:
            return Failure(node, self._reason or "no data (scripted)", True)
        assert isinstance(result, Status)
        if result is RUNNING:
            follows = issubclass(self._class, Nav2Action) and self._class.follows_inputs
            if follows and (inputs := self._wiring.read()) != self._inputs:
                self._send(inputs)
            self._wiring.write({k: v for k, v in self._outputs.items() if k.startswith("feedback")})
        elif result is not SKIPPED:
            if isinstance(node, StandIn):
                self._wiring.write(node.usual_outputs(result, self._inputs))
            self._wiring.write(self._outputs)
        if result is SUCCESS:
            self._wiring.fill_in()
        return Failure(node, self._reason or "scripted to fail") if result is FAILURE else result
