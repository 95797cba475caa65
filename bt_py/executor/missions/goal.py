"""A client's goal for a mission, from its arrival to its answer."""

from __future__ import annotations

from logging import INFO, WARNING
from typing import Any, NamedTuple

from bt_py.core.run import RunState, TreeRun
from bt_py.executor.missions.late_replies import LateReplies
from bt_py.executor.missions.mission import Mission, Order
from bt_py.executor.missions.replies import Replies
from bt_py.executor.missions.server import ClientGoal
from bt_py.monitor.log.failures import with_first_cause
from bt_py.transport.messages import as_json_data

ENDS = {
    RunState.SUCCESS: "has succeeded",
    RunState.IDLE: "was stopped",
    RunState.FAILURE: "has failed",
    RunState.SKIPPED: "was skipped",
    RunState.ERROR: "has ended with an error",
}


class End(NamedTuple):
    """How a mission's own tree has ended."""

    state: RunState
    reason: str


class MissionGoal(ClientGoal[Mission]):
    """Its `run` is that of the mission's tree, and later that of the clean-up."""

    order = Order("", {})
    fields: Any = None
    """The keys that it writes, as JSON data."""
    is_cancelled = False
    """Whether its cancel has been acted on."""
    has_begun = False
    """Whether its tree has been ticked, so that work may be half done."""
    replies: Replies | None = None
    end: End | None = None
    clean_up: TreeRun | None = None
    """The run of its clean-up. It is built when the mission ends, and starts after its goals."""
    late_replies: LateReplies | None = None
    """What its run has cut short, until that is over and has been counted."""
    clean_up_failed = False
    message: str | None = None
    """Why it has not succeeded, once its result is settled."""
    commit = 0
    """The checkpoint that must be on the disk before the client is answered."""

    def take_order(self, order: Order) -> None:
        """Note what it asks for."""
        self.order, self.fields = order, as_json_data(order.keys)

    @property
    def is_cleaning_up(self) -> bool:
        """Whether the mission's tree has ended, and its clean-up has not."""
        return self.clean_up is not None and self.message is None

    @property
    def title(self) -> str:
        """What the log calls its current run."""
        return f"the {'mission' if self.end is None else 'clean-up of'} {self.action.key}"

    def log_end(self, run: TreeRun, reason: str) -> None:
        """Log how its current run has ended."""
        text = f"{self.title} {ENDS[run.state]}"
        if run.state is RunState.SUCCESS:
            run.tree.context.log(INFO, text)
        else:
            text = with_first_cause(f"{text}: {reason}", run.first_cause, run.tree.failure)
            run.tree.context.log(WARNING, text)

    def settle(self, trouble: str) -> None:
        """Decide its answer, after its `end`. `trouble` says what has become of the clean-up."""
        assert self.end is not None
        self.succeeded, self.clean_up_failed = self.end.state is RunState.SUCCESS, bool(trouble)
        self.message = self.end.reason + (f"; its clean-up {trouble}" if trouble else "")
        self.make_result()

    def make_result(self) -> None:
        """Fill its result from the keys as they are now."""
        assert self.end is not None
        assert self.replies is not None
        outcome = self.action.outcome(self.end.state, self.message or "")
        if self.action.options.clean_up:
            outcome["clean_up_failed"] = self.clean_up_failed
        self.result = self.replies.result(self.end.state, outcome, overrides=self.clean_up_failed)

    def refuse(self, reason: str) -> None:
        """Decide that it is not run. If it had begun, its result says how far it has come."""
        self.message, self.result = reason, self.action.failure(reason)
        if self.has_begun and self.replies is not None:
            self.result = self.replies.result(RunState.IDLE, self.action.outcome(None, reason))

    def describe(self) -> dict[str, Any]:
        """Return its ID, its mission's name and its fields."""
        return {"id": self.handle.id.hex(), "name": self.action.key, "goal": self.fields}

    def describe_answer(self) -> dict[str, Any]:
        """Return the same, with what its client is told."""
        failure = "CANCELED" if self.handle.cancel_requested() else "ABORTED"
        state = "SUCCEEDED" if self.succeeded else failure
        result = as_json_data(self.result)
        return {**self.describe(), "state": state, "result": result, "message": self.message}
