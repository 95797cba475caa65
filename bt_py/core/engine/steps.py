"""One child, as the loop of a Sequence or a Fallback sees it."""

from __future__ import annotations

from typing import Any, Final

from bt_py.core.engine.node import Call, Node
from bt_py.core.result import Failure, Result
from bt_py.core.status import IDLE, RUNNING, SKIPPED, SUCCESS, Status

_NO_ANSWER: Final = object()


def direct_call(node: Node) -> Call | None:
    """Return a node's direct call, if it has one and nothing needs `_tick_node`."""
    is_watched = node.context.probe is not None or node._witness is not None
    is_plain = not is_watched and node._guards is None and node._substitute is None
    return node._direct_call() if is_plain else None


class Step:
    """How to ask a child, what it said last, and which step follows.

    Most children answer as they did in the tick before. So a step keeps the last answer with its
    result and its transition, and works those out again only when the answer changes.
    """

    __slots__ = (
        "_to_result", "after_failure", "after_skip", "after_success", "answer", "ask", "child",
        "failure", "result", "trace", "transition", "uid", "yes",
    )  # fmt: skip

    def __init__(self, child: Node, following: Step | None, goes_on_after_success: bool) -> None:
        call = direct_call(child)
        self.child = child
        self.ask, self._to_result = call or Call(child._tick_node)
        self.trace = None if call is None else child.context.trace
        """Where to record the child's transitions. `_tick_node` does that by itself."""
        self.uid = 0 if self.trace is None else child.uid
        self.after_skip = following
        self.after_success = following if goes_on_after_success else None
        self.after_failure = None if goes_on_after_success else following
        self.yes: object = _NO_ANSWER
        """An answer that is known to mean SUCCESS, if there is nothing to record."""
        self.answer: object = _NO_ANSWER
        """The answer that the next three belong to, if it may come again with the same meaning."""
        self.result: Result = SKIPPED
        self.failure: Failure | None = None
        self.transition: Any = None

    def hear(self, answer: Any, old: Status) -> None:
        """Take a new answer from a child whose status was `old`."""
        self._record(old, answer if self._to_result is None else self._to_result(answer))
        if self.result is SUCCESS and self.trace is None:
            self.yes = answer
        elif old is IDLE and answer is not RUNNING:
            self.answer = answer

    def recover_from(self, error: BaseException) -> None:
        """Take the child's failure for lack of data, or raise any other error."""
        self._record(IDLE, self.child._recover_from(error))

    def _record(self, old: Status, result: Result) -> None:
        self.answer, self.result = _NO_ANSWER, result
        self.failure = None if isinstance(result, Status) else result
        if self.trace is not None:
            self.transition = self.trace.add(self.child, old, result)
