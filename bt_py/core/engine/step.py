"""How to tick one node, and what it answered last."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from bt_py.core.record import AnyNode, Transition
from bt_py.core.result import Result, status_of
from bt_py.core.status import FAILURE, IDLE, SKIPPED

Code = Callable[[], Any]
"""A node's own `tick` or `check`, or one step of a halt."""
NO_ANSWER: Final = object()


class Step:
    """Most nodes answer as they did in the tick before, and then there is nothing to work out.

    These fields are not on the node because Python reads an attribute several times faster in a
    loop whose objects all have the same class.
    """

    __slots__ = (
        "ask", "final_answer", "is_shortcut", "next", "node", "parent_stops_at", "result",
        "running_answer", "then", "transition",
    )  # fmt: skip

    ask: Code
    """`Node._run_node`, or the node's own code if it needs none of the steps around that."""
    is_shortcut: bool
    """Whether it is the latter."""
    final_answer: object
    """If `ask` gives this very object, `result`, `then` and `transition` hold again."""
    running_answer: object
    """If `ask` gives this, the node stays RUNNING and there is nothing else to do."""
    result: Result
    then: Step | None
    """The sibling that a Sequence or a Fallback ticks after that result, if it goes on."""

    def __init__(self, node: AnyNode) -> None:
        self.node = node
        self.next: Step | None = None
        """That of the next sibling, in a Sequence or a Fallback."""
        self.parent_stops_at = FAILURE
        self.transition = Transition(node, IDLE, IDLE, None)
        self.set_result(SKIPPED)
        self.forget()

    def set_result(self, result: Result) -> None:
        """Keep the node's result, and work out where its parent goes from there."""
        self.result = result
        self.then = None if status_of(result) is self.parent_stops_at else self.next

    def forget(self) -> None:
        """Take nothing for granted in the node's next tick."""
        self.ask, self.is_shortcut = self.node._run_node, False
        self.final_answer = self.running_answer = NO_ANSWER
