"""The base of every node. `_tick_node` is the one way to tick it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from bt_py.core.context import Context
from bt_py.core.data.blackboard import Blackboard
from bt_py.core.data.feed import cleaning_up, current_clean_up
from bt_py.core.engine.class_checks import initialise
from bt_py.core.engine.guards import Guards
from bt_py.core.engine.halting import Haltable
from bt_py.core.engine.placed import Code as Code
from bt_py.core.engine.placed import connect
from bt_py.core.engine.state import Until
from bt_py.core.errors import TreeError
from bt_py.core.model import NodeDef
from bt_py.core.result import Failure, Result, lacks_data, status_of
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status

N = TypeVar("N", bound="Node")
_UNTIL_FINISHED, _UNTIL_IDLE = Until.FINISHED, Until.IDLE


class Call(NamedTuple):
    """A way to tick a node that needs none of the steps of `_tick_node`."""

    ask: Code
    to_result: Callable[[Any], Result] | None = None
    """Converts an answer, always in the same way. None if the answers are Results already."""


class Witness(Protocol):
    """Hears what one node does."""

    def entered(self) -> None:
        """Its own code is about to run. An exception from here keeps it from running."""

    def answered(self, result: Result) -> None:
        """It has given a result, be that from its own code or from a pre-condition."""


class Node(Haltable, engine=True):
    """A node of a tree. Subclass Condition, an action, Control or Decorator, not this.

    `__init__` takes no arguments and runs once, at load, with name, ports and children in place.
    """

    __slots__ = ("_own_code", "_witness")

    parent: Node | None
    children: Sequence[Node]
    _own_code: Code
    _witness: Witness | None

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
        node._guards, node._last_status = None, IDLE
        node._last_failure = node._plain_failure = node._substitute = node._witness = None
        node.awaits_resume = node._in_own_code = node._has_raised = False
        for attribute, state in cls.declared_state.items():
            setattr(node, attribute, state.initial)
        try:
            if spec.conditions:
                node._guards = Guards(spec.conditions, blackboard, context.enums)
            connect(node)
            if cls.__init__ is not object.__init__:
                initialise(node)
            node._own_code = node._finish_loading()
        except BaseException as error:
            raise node.locate(error)  # noqa: B904 - locate sets the cause
        return node

    def tick(self) -> Result:
        """Do one step of the node's work."""
        raise TreeError(f"{type(self).__name__} must define tick()")

    def execute(self, *, keep: bool = False) -> Status:
        """Tick this node. With `keep` it stays finished until halted, so an action stays done."""
        parent = self.parent
        if parent is not None and not parent._in_own_code:
            raise parent._ticked_directly()
        if current_clean_up.get() is not None:  # a halt hook is ticking it
            with cleaning_up(None):
                return self.execute(keep=keep)
        result = self._tick_node(keep)
        if result is RUNNING:
            return RUNNING
        if result is SUCCESS or result is SKIPPED:
            self._last_failure = None
            return result
        assert isinstance(result, Failure)
        self._last_failure = result
        return FAILURE

    def _tick_node(self, keep: bool = False) -> Result:
        guards = self._guards
        try:
            result = None if guards is None else self._pre_conditions(guards)
            if result is not None:
                keep = keep and guards is not None and not guards.fed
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
        if (trace := self.context.trace) is not None:
            trace.add(self, before, result)
        return result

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
        self._in_own_code = True
        try:
            if self._substitute is not None:
                return self._substitute()
            answer = self._own_code()
        finally:
            self._in_own_code = False
        return RUNNING if answer is RUNNING and self._may_run else self._to_result(answer)

    def _conclude(self, result: Result, keep: bool) -> Result:
        """End a run of the node that has given its last result."""
        self._last_status, guards = IDLE, self._guards
        try:
            self._after_last_result()
            if guards is not None and result is not SKIPPED:
                for script in guards.after_success if result is SUCCESS else guards.after_failure:
                    script()
        except BaseException as error:
            result = self._recover_from(error)
        if keep and result is not SKIPPED and not lacks_data(result):
            self._last_status = status_of(result)
        if self.declared_state:
            self.reset_state(_UNTIL_IDLE if self._last_status is IDLE else _UNTIL_FINISHED)
        if result is not SUCCESS and isinstance(result, Failure):
            self.context.failure = result
        return result

    def _ticked_directly(self) -> BaseException:
        problem = "its parent has called its tick(), and so could not halt it; call execute()"
        return self.locate(TreeError(problem))

    # What the kinds of node do differently.

    _may_run: bool = True

    def _finish_loading(self) -> Code:
        """Do a base class's share of `__init__`, and return the code to run in each tick."""
        return self.tick

    @classmethod
    def _childrens_context(cls, own: Context) -> Context:
        """Return the context to build the node's children with."""
        return own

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
            return self._plain_failure or self._make_plain_failure()
        if isinstance(answer, Failure):
            return answer
        if answer is RUNNING:
            message = "a SyncAction cannot be RUNNING; use StatefulAction or GeneratorAction"
        else:
            message = f"a tick must return SUCCESS, FAILURE, RUNNING or SKIPPED, not {answer!r}"
        raise self.locate(TreeError(message))

    def _run_to_keep(self) -> Result:
        """Run the node's own code for a parent that ticks finished children again."""
        return self._run_own_code()

    def _refuse_to_resume(self) -> Failure | None:
        """Return why the node must not start again after a pause, if it must not."""
        return None

    def _after_last_result(self) -> None:
        """Tidy up after a run that has ended by itself."""
