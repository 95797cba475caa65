"""Format 3's nodes that no node of format 4 behaves like."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.data.values import port_type
from bt_py.core.engine.base_nodes import Control, Decorator
from bt_py.core.engine.node import Node
from bt_py.core.engine.serial import SEQUENCE
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, RUNNING, SUCCESS
from bt_py.nodes.decorators import RESULT
from bt_py.script.rules import nearly_equal


class SequenceStar(Control):
    """A Sequence that resumes at the child that failed. A halt rewinds it."""

    node_facts = replace(SEQUENCE, keeps_position=True)
    index = State(0, until=Until.HALTED)

    def tick(self) -> Result:
        while self.index < len(self.children):
            status = self.children[self.index].execute()
            if status is RUNNING or status is FAILURE:
                return status
            self.index += 1
        self.index = 0
        return SUCCESS


class _BlackboardCheck(Decorator):
    first: Input[Any]
    second: Input[Any]
    return_on_mismatch = Input(RESULT, default=FAILURE, description="the result if they differ")

    def tick(self) -> Result:
        first, second = self.first, self.second
        reals = isinstance(first, float) and isinstance(second, float)
        if first is not None and (first == second or (reals and nearly_equal(first, second))):
            return self.child.execute()
        self.child.halt()
        if self.return_on_mismatch is FAILURE:
            return self.fail(f"{first!r} is not {second!r}")
        return self.return_on_mismatch


def _blackboard_check(suffix: str, kind: type) -> type[Node]:
    members = {
        "__module__": __name__,
        "__doc__": f"Runs the child while two `{kind.__name__}` values are set and equal.",
        "first": Input(port_type(kind), name="value_A", optional=True, description="one value"),
        "second": Input(port_type(kind), name="value_B", optional=True, description="the other"),
    }
    return type(f"BlackboardCheck{suffix}", (_BlackboardCheck,), members)


FORMAT3_NODES: dict[str, type[Node]] = {
    cls.__name__: cls
    for cls in (
        SequenceStar,
        _blackboard_check("Int", int),
        _blackboard_check("Double", float),
        _blackboard_check("String", str),
        _blackboard_check("Bool", bool),
    )
}
