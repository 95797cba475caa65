"""The decorator that lets interrupted work go on where it was."""

from __future__ import annotations

from typing import cast

from bt_py.core.clock import PausableClock
from bt_py.core.context import Context
from bt_py.core.engine.base_nodes import Decorator
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.node import Code, Halt
from bt_py.core.engine.pausing import steps_to_pause
from bt_py.core.engine.state import State, Until
from bt_py.core.result import Result
from bt_py.core.status import RUNNING


class Resumable(Decorator):
    """Acts as the child, but a halt only pauses it: the next tick goes on from where it was.

    Running leaves are halted. Positions, loop items, counters and timers are kept, until the child
    or the run ends.
    """

    node_facts = Facts(always_ticks_first_child=True, only_combines_answers=True, pauses_child=True)
    interrupted = State(False, until=Until.NEVER)
    """Whether the child is paused. The clock of the nodes below stands still meanwhile."""

    def tick(self) -> Result:
        if self.interrupted:
            self._set_interrupted(False)
        return self.child.execute()

    @classmethod
    def _childrens_context(cls, own: Context) -> Context:
        return own.with_clock(PausableClock(own.clock))

    def _steps_to_halt_children(self, why: Halt) -> list[Code]:
        self._set_interrupted(why is Halt.NODE and self.child.node_status is RUNNING)
        if self.interrupted:
            return steps_to_pause(self.child)
        return super()._steps_to_halt_children(why)

    def _after_last_result(self) -> None:
        """Leave the child as it is: a result that a pre-condition forces does not end its work."""

    def _after_restore(self) -> None:
        super()._after_restore()
        if self.children:
            self._set_interrupted(self.interrupted)

    def _set_interrupted(self, interrupted: bool) -> None:
        self.interrupted = interrupted
        clock = cast(PausableClock, self.child.context.clock)
        if interrupted:
            clock.pause()
        else:
            clock.resume()
