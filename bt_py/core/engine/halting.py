"""Whether a node runs, and how it is stopped. `_halt_node` is the one way to halt it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import partial

from bt_py.core.data.feed import CleanUp, cleaning_up
from bt_py.core.engine.guards import Guards
from bt_py.core.engine.placed import Code, Placed
from bt_py.core.engine.state import Until
from bt_py.core.errors import NoData
from bt_py.core.result import Failure, Result, lacks_data
from bt_py.core.status import IDLE, RUNNING, Status


class Halt(Enum):
    """Why a node is halted."""

    NODE = auto()
    """It is not to go on."""
    TREE = auto()
    """The whole tree is halted, so idle nodes forget their positions too."""
    PAUSE = auto()
    """It is to start again later. To its parent it stays RUNNING."""
    HANDOVER = auto()
    """A substitute takes over. Only the node's own code notices."""


class Haltable(Placed, engine=True):
    """The part of a Node that holds its status, and brings that back to IDLE."""

    __slots__ = (
        "_guards", "_has_raised", "_in_own_code", "_last_failure", "_last_status", "_substitute",
        "awaits_resume",
    )  # fmt: skip

    children: Sequence[Haltable]
    awaits_resume: bool
    """Whether a pause has halted its work. To its parent it is still RUNNING."""
    _guards: Guards | None
    _substitute: Callable[[], Result] | None
    _in_own_code: bool
    _has_raised: bool
    """Whether an error has cut a tick short. Even if the node is idle, a child may be RUNNING."""
    _last_status: Status
    _last_failure: Failure | None

    @property
    def node_status(self) -> Status:
        """RUNNING while the node runs. During a tick, IDLE means that it has just been entered."""
        return self._last_status

    @property
    def node_failure(self) -> Failure | None:
        """Why `execute` returned FAILURE, if it last did so in this run of the node's parent."""
        return None if self._last_status is RUNNING else self._last_failure

    # Short names for those two, unless the class has a port of that name.
    status, failure = node_status, node_failure

    @property
    def lacked_data(self) -> bool:
        """Whether that failure was for lack of data, and so is not a real "no"."""
        return lacks_data(self.node_failure)

    def on_halted(self) -> None:
        """Stop the node's work. Called once, only if it was RUNNING, after its children's."""

    def rewind(self) -> None:
        """Forget what is not declared as State. Called after a halt of the node or the tree."""

    def halt(self) -> None:
        """Stop this node and its descendants if it is RUNNING, and make it idle."""
        self._last_failure = None
        if self._last_status is RUNNING or self._has_raised:
            self._halt_node()
        elif self._last_status is not IDLE:
            self._last_status = IDLE
            self.reset_state(Until.IDLE)

    def _halt_node(self, why: Halt = Halt.NODE) -> None:
        """Halt the children, then this node. Every step runs, whatever the others raise."""
        was_working = self._last_status is RUNNING and not self.awaits_resume
        is_news = was_working and why is not Halt.HANDOVER
        self._last_status = IDLE if why is Halt.NODE or why is Halt.TREE else RUNNING
        self._last_failure, self.awaits_resume = None, why is Halt.PAUSE
        self._has_raised = False
        steps = self._steps_to_halt_children(why)
        if was_working and self._substitute is None:
            steps += [self._let_go, self.on_halted]
        steps += [self.reset_state, self.rewind]
        if is_news and self._guards is not None:
            steps.append(self._guards.on_halted)
        was_in_own_code, self._in_own_code = self._in_own_code, True
        try:
            with cleaning_up(CleanUp()):
                self._run_every(steps)
        finally:
            self._in_own_code = was_in_own_code
            if is_news and self.context.trace is not None:
                self.context.trace.add(self, RUNNING, IDLE)

    def _recover_from(self, error: BaseException) -> Failure:
        """Halt the node and fail it if data was missing. Raise anything else, as an error."""
        if not isinstance(error, NoData):
            self._has_raised = True
            raise self.locate(error)
        self._halt_node()
        failure = self.context.failure = Failure(self, str(error), no_data=True)
        return failure

    # What the kinds of node do differently.

    def _steps_to_halt_children(self, why: Halt) -> list[Code]:
        return [
            partial(child._halt_node, why) if why is Halt.TREE else child.halt
            for child in self.children
        ]

    def _let_go(self) -> None:
        """Give up what a base class holds, such as a goal. Overriding `on_halted` keeps this."""

    def _is_finishing(self) -> bool:
        """Tell whether work that the node started is left to finish, although it was halted."""
        return False

    def _unanswered(self) -> Failure | None:
        """Return a failure for lack of data below this node that no later answer has replaced."""
        for child in self.children:
            if lacks_data(child._last_failure):
                return child._last_failure
            if child._last_status is RUNNING and (failure := child._unanswered()):
                return failure
        return None
