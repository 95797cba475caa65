"""How to tick one node, and what it answered last."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from bt_py.core.record import AnyNode, Transition
from bt_py.core.result import Result
from bt_py.core.status import IDLE, SKIPPED

Code = Callable[[], Any]
"""A node's own `tick` or `check`, or one step of a halt."""
NO_ANSWER: Final = object()


class Step:
    """Most nodes answer as they did in the tick before, and then there is nothing to work out.

    These fields are not on the node because Python reads an attribute several times faster in a
    loop whose objects all have the same class.
    """

    __slots__ = ("answer", "ask", "is_shortcut", "next", "node", "result", "transition")

    ask: Code
    """`Node._run_node`, or the node's own code if it needs none of the steps around that."""
    is_shortcut: bool
    """Whether it is the latter."""
    answer: object
    """If `ask` gives this very object, `result` and `transition` hold again."""

    def __init__(self, node: AnyNode) -> None:
        self.node = node
        self.next: Step | None = None
        """That of the next sibling."""
        self.result: Result = SKIPPED
        self.transition = Transition(node, IDLE, IDLE, None)
        self.forget()

    def forget(self) -> None:
        """Take nothing for granted in the node's next tick."""
        self.ask, self.is_shortcut, self.answer = self.node._run_node, False, NO_ANSWER
