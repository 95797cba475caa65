"""The base of every node. `_tick_node` is the one way to tick it, and `_halt_node` to halt it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from functools import cached_property, partial
from time import monotonic
from typing import Any, NamedTuple, Protocol, TypeVar

from bt_py.core.context import Context
from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.data.feed import CleanUp, cleaning_up, current_clean_up
from bt_py.core.engine.belonging import NodeLogger
from bt_py.core.engine.class_checks import initialise
from bt_py.core.engine.declared import Declared
from bt_py.core.engine.guards import Guards
from bt_py.core.engine.state import Until
from bt_py.core.errors import NoData, TreeError, describe
from bt_py.core.model import NodeDef
from bt_py.core.result import Failure, Result, lacks_data, status_of
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status

N = TypeVar("N", bound="Node")
Code = Callable[[], Any]
"""A node's own `tick` or `check`."""

PROCESS_ENDING = (KeyboardInterrupt, SystemExit)
"""The exceptions that pass through a tree as they are. Any other becomes a TreeError."""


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


class Call(NamedTuple):
    """How a Sequence or a Fallback ticks one child."""

    ask: Code
    yes: object
    """The answer that means SUCCESS."""
    to_result: Callable[[Any], Result] | None
    """Converts any answer. None if the answers are Results already."""


class Witness(Protocol):
    """Hears what one node does."""

    def entered(self) -> None:
        """Its own code is about to run. An exception from here keeps it from running."""

    def answered(self, result: Result) -> None:
        """It has given a result, be that from its own code or from a pre-condition."""


class Node(Declared, engine=True):
    """A node of a tree. Subclass Condition, an action, Control or Decorator, not this.

    `__init__` takes no arguments and runs once, at load, with name, ports and children in place.
    """

    __slots__ = (
        "__dict__", "_guards", "_has_raised", "_in_own_code", "_last_failure", "_last_status",
        "_own_code", "_plain_failure", "_substitute", "_witness", "awaits_resume", "bindings",
        "blackboard", "children", "context", "entered_at", "name", "name_in_path", "parent", "spec",
        "uid",
    )  # fmt: skip

    name: str
    name_in_path: str
    """The name, numbered as in `Dock[2]` if an earlier sibling has it too."""
    spec: NodeDef
    uid: int
    parent: Node | None
    children: Sequence[Node]
    context: Context
    blackboard: Blackboard
    bindings: dict[str, Entry]
    awaits_resume: bool
    """Whether a pause has halted its work. To its parent it is still RUNNING."""
    entered_at: float
    """When its own code last began, by `time.monotonic`. It is kept while somebody listens."""
    _guards: Guards | None
    _own_code: Code
    _substitute: Callable[[], Result] | None
    _witness: Witness | None
    _in_own_code: bool
    _has_raised: bool
    """Whether an error has cut a tick short. Even if the node is idle, a child may be RUNNING."""
    _last_status: Status
    _last_failure: Failure | None
    _plain_failure: Failure | None

    @classmethod
    def create(
        cls: type[N],
        spec: NodeDef,
        context: Context,
        blackboard: Blackboard,
        children: Sequence[Node] = (),
    ) -> N:
        """Make a node and bind its ports. Any mistake is a TreeError with the node's place."""
        node = cls.__new__(cls)
        node.spec, node.context, node.blackboard = spec, context, blackboard
        node.name = node.name_in_path = spec.own_name
        node.children, node.parent, node.bindings = children, None, {}
        node._guards, node._last_status, node.entered_at = None, IDLE, 0.0
        node._last_failure = node._plain_failure = node._substitute = node._witness = None
        node.awaits_resume = node._in_own_code = node._has_raised = False
        for attribute, state in cls.declared_state.items():
            setattr(node, attribute, state.initial)
        try:
            if spec.conditions:
                node._guards = Guards(spec.conditions, blackboard, context.enums)
            for name, port in cls.ports.items():
                try:
                    port.bind(node, port.argument(spec.ports))
                except ValueError as error:
                    raise TreeError(f"port '{name}': {error}") from None
            for belonging in cls.declared_belongings if context.host is not None else ():
                try:
                    belonging.of(node)
                except ValueError as error:
                    raise TreeError(f"{belonging.attribute}: {error}") from None
            if cls.__init__ is not object.__init__:
                initialise(node)
            node._own_code = node._finish_loading()
        except BaseException as error:
            raise node.locate(error)  # noqa: B904 - locate sets the cause
        return node

    # What a subclass writes, and what it uses.

    def tick(self) -> Result:
        """Do one step of the node's work."""
        raise TreeError(f"{type(self).__name__} must define tick()")

    def on_halted(self) -> None:
        """Stop the node's work. Called once, only if it was RUNNING, after its children's."""

    def rewind(self) -> None:
        """Forget what is not declared as State. Called after a halt of the node or the tree."""

    def fail(self, reason: str) -> Failure:
        """Make a FAILURE that has a reason: `return self.fail("why")`."""
        return Failure(self, str(reason) or self._default_reason())

    @cached_property
    def logger(self) -> NodeLogger:
        """The log: `self.logger.info("text")`. On ROS, that is the executor's."""
        return NodeLogger(self)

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

    @property
    def node_path(self) -> str:
        """The names from the root down to this node, joined by `/`. No two nodes share a path."""
        names, node = [self.name_in_path], self.parent
        while node is not None:
            names.append(node.name_in_path)
            node = node.parent
        return "/".join(reversed(names))

    def locate(self, error: BaseException) -> BaseException:
        """Turn an exception from this node into a TreeError that says where it is."""
        if isinstance(error, PROCESS_ENDING):
            return error
        if not isinstance(error, TreeError):
            cause, error = error, TreeError(describe(error))
            error.__cause__ = cause
        if not error.node:
            error.file, error.line, error.node = self.spec.file, self.spec.line, self.node_path
            if self.context.trace is not None:
                self.context.raised.append((self, error))
        return error

    def __repr__(self) -> str:
        return f"<{self.spec.id} {self.node_path}>"

    # What a parent calls.

    def execute(self, *, keep: bool = False) -> Status:
        """Tick this node. With `keep` it stays finished until halted, so an action stays done."""
        if self.parent is not None:
            self.parent._require_engine()
        if current_clean_up.get() is not None:  # a halt hook is ticking it
            with cleaning_up(None):
                return self.execute(keep=keep)
        result = self._tick_node(keep)
        if isinstance(result, Failure):
            self._last_failure = result
            return FAILURE
        if result is not RUNNING:
            self._last_failure = None
        return result

    def halt(self) -> None:
        """Stop this node and its descendants if it is RUNNING, and make it idle."""
        self._last_failure = None
        if self._last_status is RUNNING or self._has_raised:
            self._halt_node()
        elif self._last_status is not IDLE:
            self._last_status = IDLE
            self.reset_state(Until.IDLE)

    # A tick.

    def _tick_node(self, keep: bool = False) -> Result:
        try:
            result = None if self._guards is None else self._pre_conditions(self._guards)
            if result is not None:
                keep = keep and self._guards is not None and not self._guards.fed
            elif self.awaits_resume:
                self.awaits_resume, self._last_status = False, IDLE
                result = self._refuse_to_resume()
            before = self._last_status
            if result is None:
                result = self._run_to_keep() if keep else self._run_own_code()
        except BaseException as error:
            before, result = IDLE, self._recover_from(error)
        if result is RUNNING:
            self._last_status = RUNNING
        else:
            result = self._conclude(result, keep)
        if self._witness is not None:
            self._witness.answered(result)
        if self.context.trace is not None and not (result is RUNNING and before is RUNNING):
            self.context.trace.append((self, before, result))
        return result

    def _quickest_call(self) -> Call:
        """Return the quickest way to tick it: directly, if `_tick_node` would add nothing."""
        is_watched = self.context.probe is not None or self._witness is not None
        is_plain = not is_watched and self._guards is None and self._substitute is None
        call = self._direct_call() if is_plain else None
        if call is None:
            return Call(self._tick_node, SUCCESS, None)
        return call if self.context.trace is None else self._traced(call, self.context.trace)

    def _traced(self, call: Call, trace: list[Any]) -> Call:
        """Return a direct call that leaves the same traces as `_tick_node`."""
        ask, yes, to_result = call
        at_once = (self, IDLE, SUCCESS)  # the usual entry, made once so that it compares quickly

        def ask_and_trace() -> Any:
            result: Result
            before = self._last_status
            self.entered_at, self._in_own_code = monotonic(), True
            try:
                answer = ask()
            except BaseException as error:
                before, result = IDLE, self._recover_from(error)
            else:
                if answer is yes and before is IDLE:
                    trace.append(at_once)
                    return SUCCESS
                result = answer if to_result is None else to_result(answer)
            finally:
                self._in_own_code = False
            if result is not RUNNING or before is not RUNNING:
                trace.append((self, before, result))
            return result

        return Call(ask_and_trace, SUCCESS, None)

    def _pre_conditions(self, guards: Guards) -> Result | None:
        """Return the result that a pre-condition forces, or None if the node may run."""
        running = self._last_status is RUNNING
        if not running:
            if self._last_status is not IDLE and not guards.fed:
                return None
            if guards.failure_if is not None and guards.failure_if():
                return Failure(self, f"_failureIf holds: {self.spec.conditions['_failureIf'].text}")
            if guards.success_if is not None and guards.success_if():
                return SUCCESS
            if guards.skip_if is not None and guards.skip_if():
                return SKIPPED
        if guards.only_while is not None and not guards.only_while():
            self.halt()
            return SKIPPED
        return None

    def _run_own_code(self) -> Result:
        if self.context.probe is not None:
            self.context.probe(self)
        if self._witness is not None:
            self._witness.entered()
        self.entered_at, self._in_own_code = monotonic(), True
        try:
            if self._substitute is not None:
                return self._substitute()
            answer = self._own_code()
        finally:
            self._in_own_code = False
        return RUNNING if answer is RUNNING and self._may_run else self._to_result(answer)

    def _conclude(self, result: Result, keep: bool) -> Result:
        """End a run of the node that has given its last result."""
        self._last_status = IDLE
        try:
            self._after_last_result()
            if self._guards is not None and result is not SKIPPED:
                (self._guards.on_success if result is SUCCESS else self._guards.on_failure)()
                self._guards.post()
        except BaseException as error:
            result = self._recover_from(error)
        if keep and result is not SKIPPED and not lacks_data(result):
            self._last_status = status_of(result)
        if self.declared_state:
            self.reset_state(Until.IDLE if self._last_status is IDLE else Until.FINISHED)
        if isinstance(result, Failure):
            self.context.failure = result
        return result

    def _recover_from(self, error: BaseException) -> Failure:
        """Halt the node and fail it if data was missing. Raise anything else, as an error."""
        if not isinstance(error, NoData):
            self._has_raised = True
            raise self.locate(error)
        self._halt_node()
        failure = self.context.failure = Failure(self, str(error), no_data=True)
        return failure

    def _require_engine(self) -> None:
        if not self._in_own_code:
            problem = "its parent has called its tick(), and so could not halt it; call execute()"
            raise self.locate(TreeError(problem))

    # A halt.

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
                self.context.trace.append((self, RUNNING, IDLE))

    def _run_every(self, steps: Iterable[Code]) -> None:
        """Run all the steps. Then raise the first error, and report any others."""
        errors = []
        for step in steps:
            try:
                step()
            except BaseException as error:
                errors.append(self.locate(error))
        if errors:
            first = next((each for each in errors if not isinstance(each, TreeError)), errors[0])
            for each in errors:
                if each is not first and isinstance(each, TreeError):
                    self.context.report(each)
            raise first

    # What the kinds of node do differently.

    _may_run: bool = True

    def _finish_loading(self) -> Code:
        """Do a base class's share of `__init__`, and return the code to run in each tick."""
        return self.tick

    @classmethod
    def _childrens_context(cls, own: Context) -> Context:
        """Return the context to build the node's children with."""
        return own

    def _steps_to_halt_children(self, why: Halt) -> list[Code]:
        return [
            partial(child._halt_node, why) if why is Halt.TREE else child.halt
            for child in self.children
        ]

    def _link_children(self) -> None:
        """Hear that the way to tick a child may have changed."""

    def _direct_call(self) -> Call | None:
        """Return a way to tick the node that needs none of `_tick_node`'s steps, if it has one."""
        return None

    def _to_result(self, answer: object) -> Result:
        """Return the Result for what the node's own code gave, or raise if it may not give that."""
        if answer is SUCCESS or answer is SKIPPED:
            return answer
        if answer is FAILURE:
            answer = self._plain_failure or self._make_plain_failure()
        if isinstance(answer, Failure):
            self.context.failure = answer
            return answer
        if answer is RUNNING:
            message = "a SyncAction cannot be RUNNING; use StatefulAction or GeneratorAction"
        else:
            message = f"a tick must return SUCCESS, FAILURE, RUNNING or SKIPPED, not {answer!r}"
        raise self.locate(TreeError(message))

    def _make_plain_failure(self) -> Failure:
        self._plain_failure = Failure(self, self._default_reason())
        return self._plain_failure

    def _default_reason(self) -> str:
        return f"{self.spec.id} returned FAILURE"

    def _run_to_keep(self) -> Result:
        """Run the node's own code for a parent that ticks finished children again."""
        return self._run_own_code()

    def _refuse_to_resume(self) -> Failure | None:
        """Return why the node must not start again after a pause, if it must not."""
        return None

    def _after_last_result(self) -> None:
        """Tidy up after a run that has ended by itself."""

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
