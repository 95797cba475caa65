"""One node under test: it behaves as it is, until the test scripts its results."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cached_property
from typing import Any, Final

from bt_py.core.data.feed import CleanUp, cleaning_up
from bt_py.core.engine.base_nodes import Condition, Decorator
from bt_py.core.engine.node import Code, Node
from bt_py.core.errors import NoData, TreeError
from bt_py.core.observer import Observer
from bt_py.core.result import Failure, Result
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.nav2.nodes.clients import Nav2Action
from bt_py.ros import ServiceCondition
from bt_py.ros.nodes.request import ClientNode
from bt_py.ros.nodes.topic_nodes import PublishingNode
from bt_py.testing.errors import UsageError
from bt_py.testing.ports import ScriptedPorts
from bt_py.testing.record import Record
from bt_py.testing.stand_ins import StandIn, usual_outputs, usual_results

__tracebackhide__ = True


class _Special(Enum):
    NO_DATA = 0


NO_DATA: Final = _Special.NO_DATA
"""The result of a node that fails for lack of data."""
Step = Status | bool | _Special


class ScriptedNode:
    """Can take the place of a node's own code, and notes each of the node's starts in a record."""

    def __init__(self, node: Node, record: Record) -> None:
        self.node = node
        self.keeps_inputs = isinstance(node, PublishingNode)
        self._record, self._own_code = record, node._own_code
        self._steps: deque[Step] = deque()
        self._outputs: Mapping[str, Any] = {}
        self._reason = ""
        self._inputs: dict[str, Any] = {}
        self._scripted_by_test = self._catching_up = False
        self._stand_in_methods: Mapping[str, Any] = {
            "on_halted": lambda: None,
            "_release_work": self._end_request,
            "_to_result": lambda result: result,
            "fail": self._fail,
        }
        """What hides the methods of the node's class, which may not have been loaded."""
        self.script((), {}, "")

    @cached_property
    def _ports(self) -> ScriptedPorts:
        return ScriptedPorts(self.node)

    @property
    def scripted(self) -> bool:
        """Whether its results come from a script."""
        return bool(self._steps)

    @property
    def next_result(self) -> Status | _Special:
        """What its script gives next."""
        step = self._steps[0]
        assert not isinstance(step, bool)
        return step

    def script(self, steps: Sequence[Step], outputs: Mapping[str, Any], reason: str) -> None:
        """Play these results from the next tick on; with none, behave as at first."""
        node = self.node
        allowed: list[Step] = [SUCCESS, FAILURE, NO_DATA]
        if not isinstance(node, Condition):
            allowed += [SKIPPED, RUNNING] if node._may_run else [SKIPPED]
        given = [SUCCESS if step is True else FAILURE if step is False else step for step in steps]
        for step in given:
            if not any(step is each for each in allowed):
                names = ", ".join(each.name for each in allowed if isinstance(each, Enum))
                raise UsageError(f"{node.spec.label} cannot give {step!r}, only {names}")
        steps = given or usual_results(node)
        if outputs or reason:
            self._ports.check_outputs(outputs)
            if not steps:
                raise UsageError(f"give {node.spec.label} a result too, such as SUCCESS")
        self._steps, self._outputs, self._reason = deque(steps), dict(outputs), reason
        self._scripted_by_test = bool(given)
        self.keeps_inputs |= bool(steps)
        held_back = isinstance(node, StandIn) and not node._is_real
        self._replace_code(self._tick if steps else self._pass if held_back else None)

    def take_over(self, earlier: ScriptedNode) -> None:
        """Behave as the same node of an earlier run has last done."""
        if isinstance(self.node, StandIn) and getattr(earlier.node, "_is_real", False):
            self.node._finish_for_real()
            self.run_own_code()
        if earlier._scripted_by_test:
            self.script(list(earlier._steps), earlier._outputs, earlier._reason)

    def _replace_code(self, code: Code | None) -> None:
        """Run `code` in the place of the node's own code and halt hooks. None undoes that."""
        node, was_replaced = self.node, self.node._own_code is not self._own_code
        is_working = node.node_status is RUNNING and not node.awaits_resume
        if code is not None and not was_replaced:
            if is_working:  # to its parent it stays RUNNING, but its own work stops
                halts = [child.halt for child in node.children]
                hooks = [node._release_work, node.on_halted, node._end_resources]
                hooks += [node.reset_state, node.rewind]
                with cleaning_up(CleanUp()):
                    node._run_every([*halts, *hooks])
            vars(node).update(self._stand_in_methods)
        elif code is None and was_replaced:
            if is_working:
                node._last_status = IDLE  # so that its own code starts anew
            for name in self._stand_in_methods:
                delattr(node, name)
        node._own_code = code or self._own_code

    def run_own_code(self) -> None:
        """End the script that it had at first. If it is RUNNING, it makes its request now."""
        node = self.node
        if self.scripted and not self._scripted_by_test:
            was_running = node.node_status is RUNNING and not node.awaits_resume
            self.script((), {}, "")
            if was_running:
                self._catching_up = True
                try:
                    node._tick_node()
                finally:
                    self._catching_up = False

    def before_own_code(self) -> None:
        """Note a start of a node that is not scripted."""
        if self.scripted or self._catching_up or self.node.node_status is RUNNING:
            return
        if isinstance(self.node, ClientNode | PublishingNode):
            try:
                self._send(self._ports.read())
            except (NoData, TreeError):
                return  # the node is about to find that out for itself
        self._record.starts.append(self.node)

    def _pass(self) -> Result:
        if isinstance(self.node, Decorator):
            return self.node.child._tick_node()
        name = self.node.name
        raise TreeError(f"only the test knows its answer: call script({name!r}, ...) first")

    def _tick(self) -> Result:
        if self.node.node_status is RUNNING:
            return self._play()
        try:
            self._send(self._ports.read())
        except NoData as error:
            return Failure(self.node, str(error), no_data=True)
        self._record.starts.append(self.node)
        if not isinstance(self.node, ClientNode) or isinstance(self.node, ServiceCondition):
            return self._play()
        self.node._outputs.begin()
        if self._steps[0] is RUNNING:
            self._next()
        return RUNNING  # no server answers within the tick

    def _end_request(self) -> None:
        if isinstance(self.node, ClientNode):
            self.node._outputs.end(is_paused=self.node.awaits_resume)

    def _fail(self, reason: str) -> Failure:
        if outputs := usual_outputs(self.node, FAILURE, self._inputs):
            self._ports.write(outputs)
        return Failure(self.node, reason)

    def _send(self, inputs: dict[str, Any]) -> None:
        self._inputs = inputs
        self._record.sent.append((self.node, inputs))

    def _next(self) -> Step:
        return self._steps.popleft() if len(self._steps) > 1 else self._steps[0]

    def _play(self) -> Result:
        node, step = self.node, self._next()
        if step is NO_DATA:
            return Failure(node, self._reason or "no data (scripted)", True)
        assert isinstance(step, Status)
        if step is RUNNING:
            follows = isinstance(node, Nav2Action) and node.follows_inputs
            if follows and (inputs := self._ports.read()) != self._inputs:
                self._send(inputs)
            self._ports.write({k: v for k, v in self._outputs.items() if k.startswith("feedback")})
        elif step is not SKIPPED:
            self._ports.write({**usual_outputs(node, step, self._inputs), **self._outputs})
        if step is SUCCESS:
            self._ports.fill_in()
        return Failure(node, self._reason or "scripted to fail") if step is FAILURE else step


class StartCounter(Observer):
    """Notes the starts of the nodes that run their own code."""

    def __init__(self, scripted: Mapping[Node, ScriptedNode]) -> None:
        self.nodes = self._scripted = scripted

    def on_enter(self, node: Node) -> None:
        self._scripted[node].before_own_code()
