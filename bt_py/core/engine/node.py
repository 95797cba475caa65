"""The base of every node: what its class declares, and how it is made, ticked and halted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property, partial
from typing import Any, ClassVar, TypeVar

from bt_py.core.context import Context
from bt_py.core.data.blackboard import Blackboard, Data, Entry
from bt_py.core.data.feed import CleanUp, cleaning_up, current_clean_up
from bt_py.core.data.ports import Port
from bt_py.core.engine.class_checks import check_class, initialise
from bt_py.core.engine.code_writes import keys_in_code
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.gap_rules import class_of, is_allowed
from bt_py.core.engine.guards import Guards
from bt_py.core.engine.node_resource import NodeLogger, NodeResource
from bt_py.core.engine.state import Declaration, Until
from bt_py.core.engine.step import NO_ANSWER, Step
from bt_py.core.engine.step import Code as Code
from bt_py.core.errors import MissingEntry, NoData, TreeError, describe
from bt_py.core.model import NodeDef
from bt_py.core.observer import Observer
from bt_py.core.record import Reading, Transition
from bt_py.core.resolved import Use, port_value, uses_of
from bt_py.core.result import AllowedNoData, Failure, Result, lacks_data, status_of
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status

N = TypeVar("N", bound="Node")
PROCESS_ENDING = (KeyboardInterrupt, SystemExit)
"""The exceptions that pass through a tree as they are. Any other becomes a TreeError."""
_FREE_FOR_PORTS = {"status", "failure", "logger"}


class Halt(Enum):
    """Why a node is halted."""

    NODE = auto()
    """It is not to go on."""
    TREE = auto()
    """The whole tree is halted, so idle nodes forget their positions too."""
    PAUSE = auto()
    """It is to start again later. To its parent it stays RUNNING."""


class Node:
    """A node of a tree. Subclass Condition, an action, Control or Decorator, not this.

    `__init__` takes no arguments and runs once, at load, with name, ports and children in place.
    """

    __slots__ = (
        "__dict__", "_found_key_uses", "_guards", "_has_raised", "_in_own_code", "_is_kept",
        "_last_failure", "_last_status", "_node_observers", "_own_code", "_tick_step",
        "awaits_resume", "bindings", "blackboard", "children", "context", "name", "name_in_path",
        "parent", "spec", "uid",
    )  # fmt: skip

    # What the class declares.

    ports: ClassVar[Mapping[str, Port[Any]]] = {}
    """The class's ports, by their name in a tree."""
    absent_ports: ClassVar[Mapping[str, str]] = {}
    """For a port that only other versions of the node have: what to tell a tree that gives it."""
    variant_of: ClassVar[type | None] = None
    """The class from which this one differs only in its ports. A subclass does not inherit that."""
    declared_state: ClassVar[Mapping[str, Declaration]] = {}
    """The class's State, by attribute."""
    declared_resources: ClassVar[tuple[NodeResource[Any], ...]] = ()
    """The class's publishers, subscriptions and parameters."""
    node_kind: ClassVar[str] = "Action"
    """`Action`, `Condition`, `Control`, `Decorator` or `SubTree`, as in a palette."""
    child_count: ClassVar[tuple[int, int | None]] = (0, 0)
    """The fewest and the most children."""
    asynchronous: ClassVar[bool] = False
    """Whether the node may be RUNNING even though no child of its own is."""
    reads_topic: ClassVar[bool] = False
    """Whether the node has a subscription of its own, and so may fail for lack of data."""
    falls_back: ClassVar[bool] = False
    """Whether a lack of its own data may start the next branch, as `fall_back` lets a feed's."""
    resumes_in_place: ClassVar[bool] = False
    """Whether all of a leaf's work is in its State, so that a pause need not halt it."""
    node_facts: ClassVar[Facts] = Facts()
    """How the node behaves, for the warnings of `bt_py check`."""
    also_writes: ClassVar[tuple[str, ...]] = ()
    """The keys that it writes although no port names them. For a proof, each class must say so."""
    unwritten: ClassVar[bool] = False
    """Whether its methods are still as `bt_py port` left them. Such a class cannot be built."""

    _initial_until: ClassVar[Mapping[Until, list[tuple[str, Any]]]] = {}
    _reserved_names: ClassVar[frozenset[str]] = frozenset()

    # What each node has.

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
    _last_status: Status
    _last_failure: Failure | None
    """What `execute` last failed with, in this run of the parent."""
    _is_kept: bool
    """Whether it stays finished after this tick, because its parent will tick it again."""
    _in_own_code: bool
    _has_raised: bool
    """Whether an error has cut a tick short. Even if the node is idle, a child may be RUNNING."""
    _guards: Guards | None
    _node_observers: tuple[Observer, ...]
    _own_code: Code
    _tick_step: Step
    _found_key_uses: Sequence[Use] | None

    def __init_subclass__(cls, engine: bool = False) -> None:
        """Read a new class. The names in an `engine` class are kept from its subclasses' ports."""
        own = {name: each for name, each in vars(cls).items() if isinstance(each, Declaration)}
        for name, declaration in own.items():
            setattr(cls, name, declaration.initial)
        bases = [base for base in cls.__bases__ if issubclass(base, Node)]
        inherited = {name: each for base in bases for name, each in base.declared_state.items()}
        cls.declared_state = inherited | own
        cls._initial_until = {
            reached: [
                (name, each.initial)
                for name, each in cls.declared_state.items()
                if each.until <= reached
            ]
            for reached in Until
        }
        if cls.node_facts.may_finish is None and any(base.node_facts.may_finish for base in bases):
            cls.node_facts = replace(cls.node_facts, may_finish=True)
        members = {key: value for base in cls.__mro__[::-1] for key, value in vars(base).items()}
        cls.ports = {port.name: port for port in members.values() if isinstance(port, Port)}
        cls.declared_resources = tuple(b for b in members.values() if isinstance(b, NodeResource))
        if any(each.reads_topic for each in cls.declared_resources):
            cls.reads_topic = True
        cls._reserved_names = frozenset().union(*(base._reserved_names for base in bases))
        if engine:
            cls._reserved_names |= members.keys() - _FREE_FOR_PORTS
        else:
            check_class(cls, cls.ports.values(), cls._reserved_names)

    @classmethod
    def declared_writes(cls) -> tuple[str, ...] | None:
        """Return the `also_writes` that this very class gives. A base cannot speak for its code."""
        keys = vars(cls).get("also_writes")
        return (keys,) if isinstance(keys, str) else keys

    @classmethod
    def node_acts(cls) -> bool:
        """Tell whether such a node may do something outside the tree, such as move the robot."""
        return cls.node_kind == "Action" and cls.node_facts.acts

    @classmethod
    def find_port(cls, attribute: str) -> Port[Any] | None:
        """Return the port that takes this attribute of a tree, if there is one."""
        if attribute in cls.ports:
            return cls.ports[attribute]
        port = cls.ports.get(attribute.partition(".")[0])
        return port if port is not None and port.family else None

    @classmethod
    def check_child_count(cls, count: int) -> None:
        """Raise ValueError unless this kind of node may have so many children."""
        fewest, most = cls.child_count
        if count < fewest or (most is not None and count > most):
            wanted = f"exactly {most}" if fewest == most else f"{fewest} to {most}"
            wanted = f"at least {fewest}" if most is None else wanted if most else "no"
            noun = "child" if (most or fewest) == 1 else "children"
            raise ValueError(f"takes {wanted} {noun}, but has {count}")

    @classmethod
    def check_port_value(cls, port: str, value: Any, children: int) -> None:
        """Raise ValueError if a node with so many children cannot use this value of a port."""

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
        node._guards = node._found_key_uses = node._last_failure = None
        node._last_status, node._node_observers, node._tick_step = IDLE, (), Step(node)
        node.awaits_resume = node._in_own_code = node._has_raised = node._is_kept = False
        for attribute, state in cls.declared_state.items():
            setattr(node, attribute, state.initial)
        if children:
            node._after_restore()
        try:
            if spec.conditions:
                node._guards = Guards(spec.conditions, blackboard, context.enums)
            node._bind_ports()
            if cls.__init__ is not object.__init__:
                initialise(node)
            node._own_code = node._finish_loading()
            for resource in node._open_resources():
                node._own_code = resource.around(node, node._own_code)
        except BaseException as error:
            raise node.locate(error)  # noqa: B904 - locate sets the cause
        return node

    def _bind_ports(self) -> None:
        """Bind the ports, and open what else the class declares."""
        for name, port in self.ports.items():
            try:
                port.bind(self, port.argument(self.spec.ports))
            except ValueError as error:
                raise TreeError(f"port '{name}': {error}") from None
        for resource in self._open_resources():
            try:
                resource.of(self)
            except ValueError as error:
                raise TreeError(f"{resource.attribute}: {error}") from None

    def _open_resources(self) -> Sequence[NodeResource[Any]]:
        return self.declared_resources if self.context.host is not None else ()

    def _end_resources(self) -> None:
        for resource in self._open_resources():
            resource.on_node_end(self)

    # What users' code calls and overrides.

    def tick(self) -> Result:
        """Do one step of the node's work."""
        raise TreeError(f"{type(self).__name__} must define tick()")

    def on_halted(self) -> None:
        """Stop the node's work. Called once, only if it was RUNNING, after its children's."""

    def rewind(self) -> None:
        """Forget what is not declared as State. Called after a halt of the node or the tree."""

    def execute(self, *, keep: bool = False) -> Status:
        """Tick this node. With `keep` it stays finished until halted, so an action stays done."""
        parent = self.parent
        if parent is not None and not parent._in_own_code:
            raise parent._ticked_directly()
        if current_clean_up.get() is not None:  # a halt hook is ticking it
            with cleaning_up(None), self.context.gaps.in_halt_hook(self):
                return self.execute(keep=keep)
        result = self._tick_node(keep)
        if result is RUNNING:
            return RUNNING
        if isinstance(result, Status):
            self._last_failure = None
            return result
        self._last_failure = result
        return FAILURE

    def halt(self) -> None:
        """Stop this node and its descendants if it is RUNNING, and make it idle."""
        self._last_failure = None
        if self._last_status is RUNNING or self._has_raised:
            self._halt_node()
        elif self._last_status is not IDLE:
            self._last_status = IDLE
            self.reset_state(Until.IDLE)

    def fail(self, reason: str) -> Failure:
        """Make a FAILURE that has a reason: `return self.fail("why")`."""
        return Failure(self, str(reason) or self._default_reason())

    def reset_state(self, reached: Until = Until.HALTED) -> None:
        """Give its initial value to each State that lasts no longer than this."""
        for name, initial in self._initial_until[reached]:
            setattr(self, name, initial)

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

    @cached_property
    def logger(self) -> NodeLogger:
        """The log: `self.logger.info("text")`. On ROS, that is the executor's."""
        return NodeLogger(self)

    def locate(self, error: BaseException) -> BaseException:
        """Turn an exception from this node into a TreeError that says where it is."""
        if isinstance(error, PROCESS_ENDING):
            return error
        if not isinstance(error, TreeError):
            cause, error = error, TreeError(describe(error))
            error.__cause__ = cause
        if not error.node:
            error.file, error.line, error.node = self.spec.file, self.spec.line, self.node_path
            self.context.record.errors.append((self, error))
        return error

    def __repr__(self) -> str:
        return f"<{self.spec.id} {self.node_path}>"

    # A tick.

    def _tick_node(self, keep: bool = False) -> Result:
        """Ask the node, and act on its answer unless that only repeats the last."""
        step, record = self._tick_step, self.context.record
        caller, record.active, ask = record.active, self, step.ask
        try:
            if keep:
                step.forget()
                self._accept_answer(self._run_node(keep=True))
            elif (answer := ask()) is step.final_answer:
                record.transitions.append(step.transition)
            elif answer is not step.running_answer:
                self._accept_answer(answer)
        except BaseException as error:
            self._recover_from(error)
        finally:
            record.active = caller
        return step.result

    def _run_node(self, keep: bool = False) -> Result:
        """Run the node's own code, unless something forces its result."""
        self._is_kept, guards = keep, self._guards
        if guards is not None and (forced := self._pre_conditions(guards)) is not None:
            self._is_kept = keep and not guards.fed
            return forced
        if self.context.gaps.exist:
            self._refuse_to_act_without_data()
        if self.awaits_resume:
            self.awaits_resume, self._last_status = False, IDLE
            if (refusal := self._refuse_to_resume()) is not None:
                return refusal
        return self._run_to_keep() if keep else self._run_own_code()

    def _pre_conditions(self, guards: Guards) -> Result | None:
        """Return the result that a pre-condition forces, or None if the node may run."""
        if self._last_status is not RUNNING:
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

    def _refuse_to_act_without_data(self) -> None:
        is_finished = self._last_status is not IDLE and self._last_status is not RUNNING
        acts = not is_finished and class_of(self).node_acts()
        if acts and (why := self.context.gaps.why_blocked(self)):
            raise NoData(why)

    def _run_own_code(self) -> Result:
        for observer in self._node_observers:
            with self.context.gaps.showing_keys:
                observer.on_enter(self)
        self._in_own_code = True
        try:
            answer = self._own_code()
        finally:
            self._in_own_code = False
        return RUNNING if answer is RUNNING and self._may_run else self._to_result(answer)

    def _accept_answer(self, answer: Any) -> None:
        """Act on a new answer from `Step.ask`, and note how a repeat of it can be known."""
        step, old = self._tick_step, self._last_status
        is_raw = step.is_shortcut and not (answer is RUNNING and self._may_run)
        self._conclude(old, self._to_result(answer) if is_raw else answer)
        if self._node_observers or self._is_kept or self._concerns_gaps(step.result):
            step.forget()
            return
        step.final_answer = step.running_answer = NO_ANSWER
        if step.result is RUNNING:
            step.running_answer = RUNNING
        elif is_raw and old is IDLE and step.result is not SKIPPED:
            step.final_answer = answer
        shortcut = self._tick_shortcut() if self._guards is None else None
        step.ask, step.is_shortcut = shortcut or self._run_node, shortcut is not None

    def _recover_from(self, error: BaseException) -> None:
        """Halt the node and fail it if data was missing. Raise anything else, as an error."""
        self._conclude(IDLE, self._failure_from(error))

    def _failure_from(self, error: BaseException) -> Failure:
        self._tick_step.forget()
        if not isinstance(error, NoData | MissingEntry):
            self._has_raised = True
            raise self.locate(error)
        self._halt_node()
        if isinstance(error, MissingEntry):  # a test must not pass it off as a real "no"
            return Failure(self, error.message, no_data=self.node_kind != "Action")
        return Failure(self, str(error), no_data=True)

    def _conclude(self, old: Status, result: Result) -> None:
        """Take on a result, and record it."""
        self.context.record.active = self
        if result is RUNNING:
            self._last_status = RUNNING
        else:
            result = self._finish_node(result)
        if (
            type(result) is Failure
            and result.no_data
            and result.node is self
            and is_allowed(result)
        ):
            result = AllowedNoData(*result)
        self._tick_step.set_result(result)
        if self._concerns_gaps(result):
            self.context.gaps.on_result(self, result)
        if old is not RUNNING or result is not RUNNING:
            self._record_transition(old, result)
        for observer in self._node_observers:
            with self.context.gaps.showing_keys:
                observer.on_result(self, result)

    def _concerns_gaps(self, result: Result) -> bool:
        """Tell whether this result may open or close a gap. See `no_data.py`."""
        if self.context.gaps.exist:
            return True
        if result is RUNNING:  # it may wait for data
            return not self.children and type(self)._unanswered is not Node._unanswered
        return type(result) is Failure and (result.no_data or self.node_facts.tests_freshness)

    def _finish_node(self, result: Result) -> Result:
        """Tidy up after the last result, and run the post-conditions. Those may lack data."""
        self._last_status, guards = IDLE, self._guards
        try:
            self._after_last_result()
            if self.declared_resources:
                self._end_resources()
            if guards is not None and result is not SKIPPED:
                for script in guards.after_success if result is SUCCESS else guards.after_failure:
                    script()
        except BaseException as error:
            result = self._failure_from(error)
        if self._is_kept and result is not SKIPPED and not lacks_data(result):
            self._last_status = status_of(result)
        if self.declared_state:
            self.reset_state(Until.IDLE if self._last_status is IDLE else Until.FINISHED)
        return result

    def _record_transition(self, old: Status, result: Result) -> None:
        step, record = self._tick_step, self.context.record
        new, failure = (result, None) if isinstance(result, Status) else (FAILURE, result)
        if step.transition[1:] != (old, new, failure):
            step.transition = Transition(self, old, new, failure)
            record.changes.append(step.transition)
            if self.spec.ports and not self.children and new is not IDLE and not self.node_acts():
                self._record_plain_keys()
        record.transitions.append(step.transition)

    def _record_plain_keys(self) -> None:
        """Note the keys behind a test's answer. Feeds note their reads themselves."""
        for use in self._key_uses():
            for key, entry in use.reads.items():
                if type(entry) in (Entry, Data) and not use.writes:
                    self.context.record.note_read(Reading(key, entry.value))

    def _key_uses(self) -> Sequence[Use]:
        if self._found_key_uses is None:
            self._found_key_uses = uses_of(self.spec, self.blackboard, self.context.enums)
        return self._found_key_uses

    def _constant(self, port: str) -> Any:
        return port_value(self.spec, port)

    def _keys_written(self) -> list[str]:
        """Return the keys that it is known to write, by its ports, its class or its past."""
        named = [key for use in self._key_uses() for key in use.writes]
        cls = class_of(self)
        declared = cls.declared_writes()
        others = keys_in_code(cls) if declared is None else declared
        return [*named, *others, *self.blackboard.written_by.get(self, ())]

    def _only_writes(self, entry: Entry) -> bool:
        uses = self._key_uses()
        is_read = any(entry in use.sources for use in uses)
        return not is_read and any(entry in use.writes.values() for use in uses)

    def _ticked_directly(self) -> BaseException:
        problem = "its parent has called its tick(), and so could not halt it; call execute()"
        return self.locate(TreeError(problem))

    # A halt.

    def _halt_node(self, why: Halt = Halt.NODE) -> None:
        """Halt the children, then this node. Every step runs, whatever the others raise."""
        was_working = self._last_status is RUNNING and not self.awaits_resume
        self.awaits_resume = why is Halt.PAUSE
        self._last_status, self._last_failure = RUNNING if self.awaits_resume else IDLE, None
        self._has_raised = False
        self._tick_step.forget()
        steps = self._steps_to_halt_children(why)
        if was_working:
            steps += [self._release_work, self.on_halted]
        steps += [self._end_resources, self.reset_state, self.rewind]
        if was_working and self._guards is not None:
            steps.append(self._guards.on_halted)
        record, was_in_own_code, self._in_own_code = self.context.record, self._in_own_code, True
        caller, record.active = record.active, self
        try:
            with cleaning_up(CleanUp()):
                self._run_every(steps)
        finally:
            self._in_own_code, record.active = was_in_own_code, caller
            if self.context.gaps.exist:
                self.context.gaps.on_halt(self)
            if was_working:
                self._record_transition(RUNNING, IDLE)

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

    @classmethod
    def _childs_context(cls, own: Context) -> Context:
        """Return the context to build one child with."""
        return own

    def _finish_loading(self) -> Code:
        """Do a base class's share of `__init__`, and return the code to run in each tick."""
        return self.tick

    def _join_tree(self, tree: Any) -> None:
        """Do what needs the whole Tree, once that is built."""

    def _on_interrupted(self) -> None:
        """Hear that a pause or a restart has interrupted this control, which keeps its place."""

    def _after_restore(self) -> None:
        """Follow a status or a State that has been set from outside, as by a snapshot."""
        self._tick_step.forget()

    def _tick_shortcut(self) -> Code | None:
        """Return code that can stand for `_run_node` from now on, if the node has no conditions."""
        return None

    def _to_result(self, answer: object) -> Result:
        """Return the Result for what the node's own code gave, or raise if it may not give that."""
        if answer is SUCCESS or answer is SKIPPED:
            return answer
        if answer is FAILURE:
            return Failure(self, self._default_reason())
        if isinstance(answer, Failure):
            return answer
        if answer is RUNNING:
            message = "a SyncAction cannot be RUNNING; use StatefulAction or GeneratorAction"
        else:
            message = f"a tick must return SUCCESS, FAILURE, RUNNING or SKIPPED, not {answer!r}"
        raise self.locate(TreeError(message))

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

    def _steps_to_halt_children(self, why: Halt) -> list[Code]:
        return [
            partial(child._halt_node, why) if why is Halt.TREE else child.halt
            for child in self.children
        ]

    def _release_work(self) -> None:
        """Release what a base class holds, such as a goal. Overriding `on_halted` keeps this."""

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


Node.__init_subclass__(engine=True)  # which Python calls only for subclasses
