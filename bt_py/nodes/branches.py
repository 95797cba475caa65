"""Controls that choose one branch. None of them chooses on missing data."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.ports import Input
from bt_py.core.data.values import Enums, port_type
from bt_py.core.engine.base_nodes import Control
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Node
from bt_py.core.engine.state import State
from bt_py.core.errors import TreeError
from bt_py.core.result import Failure, Result
from bt_py.core.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status
from bt_py.script.rules import nearly_equal

_TEXT, _NUMBER = port_type(str), port_type(float)


class _TwoWay(Control):
    node_facts = Facts(first_child_chooses=True)
    child_count = (2, 3)

    def choose(self, answer: Status) -> Node | None:
        """Return the branch for the first child's answer, or None if the node must fail."""
        if answer is SKIPPED:
            raise TreeError("its first child was skipped, so there is no branch to choose")
        if answer is SUCCESS:
            return self.children[1]
        has_else = len(self.children) == 3 and not self.children[0].lacked_data
        return self.children[2] if has_else else None


class IfThenElse(_TwoWay):
    """Runs the second child if the first succeeds, else the third, and stays in that branch."""

    branch: Node | None = State(None)

    def tick(self) -> Result:
        if self.branch is None:
            answer = self.children[0].execute()
            if answer is RUNNING:
                return RUNNING
            self.branch = self.choose(answer)
        return FAILURE if self.branch is None else self.branch.execute()


class WhileDoElse(_TwoWay):
    """An IfThenElse that rechecks the first child on every tick, halting the other branch."""

    node_facts = Facts(first_child_chooses=True, asks_again_each_tick=True)

    def tick(self) -> Result:
        answer = self.children[0].execute(keep=True)
        branch = None if answer is RUNNING else self.choose(answer)
        for other in self.children[1:]:
            if other is not branch:
                other.halt()
        return answer if branch is None else branch.execute()


class TryCatch(Control):
    """Runs all children but the last as a Sequence. If one fails, runs the last, then fails."""

    node_facts = Facts(recovers_from_failure=True)
    child_count = (2, None)
    catch_on_halt = Input(bool, default=False, description="also tick the last child on a halt")
    index = State(0)
    skipped = State(0)
    caught: Failure | None = State(None)

    def tick(self) -> Result:
        steps = len(self.children) - 1
        while self.caught is None and self.index < steps:
            child = self.children[self.index]
            status = child.execute()
            if status is RUNNING:
                return RUNNING
            self.caught = child.node_failure if status is FAILURE else None
            self.skipped += status is SKIPPED
            self.index += 1
        if self.caught is None:
            return SKIPPED if self.skipped == steps else SUCCESS
        return RUNNING if self.children[-1].execute() is RUNNING else self.caught

    def on_halted(self) -> None:
        if self.caught is None and self.catch_on_halt:
            self.children[-1].execute()
            self.children[-1].halt()


def same_value(left: object, right: object, enums: Enums) -> bool:
    """Compare as text, or else as numbers, truth values or enum names."""
    try:
        if _TEXT.convert(left, enums) == _TEXT.convert(right, enums):
            return True
        first, second = (_NUMBER.convert(_truth(each), enums) for each in (left, right))
    except ValueError:
        return False
    return nearly_equal(first, second)


def _truth(value: object) -> object:
    return {"true": 1, "false": 0}.get(value.lower(), value) if isinstance(value, str) else value


class _Case(Input[object]):
    def is_unset(self, attribute: str, text: str) -> bool:
        return False  # an empty case matches empty text, as in BehaviorTree.CPP


class _Switch(Control):
    variable = Input(object, optional=True, description="the value to match")
    branch: Node | None = State(None)

    def tick(self) -> Result:
        branch = self._match()
        if self.branch is not None and self.branch is not branch:
            self.branch.halt()
        self.branch = branch
        return branch.execute()

    def _match(self) -> Node:
        variable = self.variable
        for number, child in enumerate(self.children[:-1], 1):
            if same_value(variable, getattr(self, f"case_{number}"), self.context.enums):
                return child
        return self.children[-1]


def _switch(cases: int) -> type[Node]:
    ports = tuple(f"case_{n + 1}" for n in range(cases))
    members: dict[str, Any] = {name: _Case(object, optional=True) for name in ports}
    members["node_facts"] = Facts(case_ports=ports)
    members["__module__"] = __name__
    members["child_count"] = (cases + 1, cases + 1)
    members["__doc__"] = (
        "Runs the child of the first case equal to `variable`, else the last; rechecked every tick."
    )
    return type(f"Switch{cases}", (_Switch,), members)


Switch2, Switch3, Switch4, Switch5, Switch6 = map(_switch, range(2, 7))
