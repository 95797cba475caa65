"""The base of every node, and the protocol between a parent and its child.

A parent calls its child's `_ticker`, which is the user's own `check` or `tick` wherever possible,
and hands the result to `_settle`. A node that finishes is idle again at once, so nothing has to
be reset afterwards; the few parents that want a result remembered use `execute_and_keep`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Final, Literal, TypeVar

from bt_py.core.context import Context, NodeSpec
from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.data.ports import Port
from bt_py.core.engine.class_checks import check_class, initialise, rereading_feeds
from bt_py.core.errors import Failure, NoData, TreeError, describe
from bt_py.core.status import FAILURE, IDLE, RUNNING, SKIPPED, SUCCESS, Status

if TYPE_CHECKING:
    from bt_py.core.engine.guards import Guards

N = TypeVar("N", bound="Node")
Ticker = Callable[[], object]

SKIP: Final = object()
"""What a ticker returns when a pre-condition skips the node, whatever its kind."""


class Node:
    """A node of a tree. Subclass Condition, an action, Control or Decorator, not this.

    `__init__` takes no arguments and runs once, at load, with name, ports and children in place.
    """

    __slots__ = (
        "__dict__", "_guards", "_last_failure", "_last_status", "_last_uid", "_next_failure",
        "_plain_failure", "_ticker", "bindings", "blackboard", "children", "context", "name",
        "parent", "spec", "uid",
    )  # fmt: skip

    ports: ClassVar[Mapping[str, Port[Any]]] = {}
    """The class's ports, by their name in a tree."""
    node_kind: ClassVar[str] = "Action"
    """`Action`, `Condition`, `Control`, `Decorator` or `SubTree`, as in a palette."""
    child_count: ClassVar[tuple[int, int | None]] = (0, 0)
    """The fewest and the most children."""
    asynchronous: ClassVar[bool] = False
    """Whether the node may be RUNNING even though no child of its own is."""
    reads_topic: ClassVar[bool] = False
    """Whether the node has a subscription of its own, and so may fail for lack of data."""

    _may_run: ClassVar[bool] = True
    _yes: ClassVar[object] = SUCCESS
    _no: ClassVar[object] = FAILURE

    name: str
    spec: NodeSpec
    uid: int
    parent: Node | None
    children: Sequence[Node]
    context: Context
    blackboard: Blackboard
    bindings: dict[str, Entry]
    _ticker: Ticker
    _guards: Guards | None
    _last_uid: int
    _last_status: Status
    _last_failure: Failure | None
    _next_failure: Failure | None
    _plain_failure: Failure | None

    def __init_subclass__(cls) -> None:
        members = {key: value for base in cls.__mro__[::-1] for key, value in vars(base).items()}
        cls.ports = {port.name: port for port in members.values() if isinstance(port, Port)}
        check_class(cls)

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
    def create(
        cls: type[N],
        spec: NodeSpec,
        context: Context,
        blackboard: Blackboard,
        children: Sequence[Node] = (),
        guards: Guards | None = None,
    ) -> N:
        """Make a node and bind its ports. Any mistake is a TreeError with the node's place."""
        node = cls.__new__(cls)
        node.spec, node.context, node.blackboard = spec, context, blackboard
        node.name = spec.attributes.get("name") or spec.id
        node.children, node.parent, node.bindings = children, None, {}
        node._guards, node._last_status = guards, IDLE
        node._last_failure = node._next_failure = node._plain_failure = None
        try:
            for name, port in cls.ports.items():
                try:
                    port.bind(node, spec.attributes.get(name))
                except ValueError as error:
                    raise TreeError(f"port '{name}': {error}") from None
            if cls.__init__ is not object.__init__:
                initialise(node)
            ticker = node._make_ticker()
            if blackboard.feeds:
                ticker = rereading_feeds(node, ticker)
        except (Exception, NoData) as error:
            raise node.locate(error)  # noqa: B904 - locate sets the cause
        node._ticker = ticker if guards is None else guards.around(node, ticker)
        return node

    @property
    def status(self) -> Status:
        """RUNNING while the node runs. During a tick, IDLE means that it has just been entered."""
        return self._last_status

    @property
    def failure(self) -> Failure | None:
        """Why `execute` returned FAILURE, if it last did so in this run of the node's parent."""
        return self._last_failure

    @property
    def lacked_data(self) -> bool:
        """Whether that failure was for lack of data, and so is not a real "no"."""
        return self._last_failure is not None and self._last_failure.no_data

    @property
    def node_path(self) -> str:
        """The names from the root down to this node, joined by `/`."""
        names, node = [self.name], self.parent
        while node is not None:
            names.append(node.name)
            node = node.parent
        return "/".join(reversed(names))

    def tick(self) -> Status:
        """Do one step of the node's work."""
        raise TreeError(f"{type(self).__name__} must define tick()")

    def on_halted(self) -> None:
        """Stop the node's work. Called once, only if it was RUNNING, after its children's."""

    def rewind(self) -> None:
        """Forget position and counters. Called after a halt, and when the whole tree is halted."""

    def fail(self, reason: str) -> Literal[Status.FAILURE]:
        """Give the coming FAILURE a reason: `return self.fail("why")`."""
        return self.fail_with(Failure(self, reason))

    def fail_with(self, failure: Failure | None) -> Literal[Status.FAILURE]:
        """Fail for the same cause as a child did, keeping its `no_data` mark."""
        self._next_failure = failure
        return FAILURE

    def execute(self) -> Status:
        """Tick this node. For its parent to call."""
        try:
            result = self._ticker()
        except (Exception, NoData) as error:
            result = self._recover(error)
        if result is RUNNING and self._last_status is RUNNING:
            return RUNNING
        return self._settle(result)

    def execute_and_keep(self) -> Status:
        """Tick this node, and leave it finished until halted so that an action stays done."""
        status = self.execute()
        if status is not SKIPPED:
            self._last_status = status
        return status

    def halt(self) -> None:
        """Stop this node and its descendants if it is RUNNING, and make it idle."""
        self._last_failure = None
        if self._last_status is RUNNING:
            self._stop()
        else:
            self._last_status = IDLE

    def locate(self, error: BaseException) -> TreeError:
        """Turn an exception from this node into a TreeError that says where it is."""
        if not isinstance(error, TreeError):
            cause, error = error, TreeError(describe(error))
            error.__cause__ = cause
        if not error.node:
            error.file, error.line, error.node = self.spec.file, self.spec.line, self.node_path
        return error

    def __repr__(self) -> str:
        return f"<{self.spec.id} {self.node_path}>"

    def _make_ticker(self) -> Ticker:
        return self.tick

    def _link(self) -> None:
        """Take note of the children's tickers, now that they are final."""

    def _pause(self) -> None:
        """Stop a running leaf so that it can be started again in place."""
        self.halt()

    def _abandon(self) -> None:
        """Do a base class's share of a halt, which overriding `on_halted` must not lose."""

    def _stop(self) -> None:
        self._last_status = IDLE
        try:
            for child in self.children:
                child.halt()
            try:
                self._abandon()
            finally:
                self.on_halted()
            self.rewind()
            if self._guards is not None:
                self._guards.halted()
        except NoData as error:
            self.context.failure = Failure(self, str(error), no_data=True)
        except Exception as error:
            raise self.locate(error)  # noqa: B904 - locate sets the cause
        finally:
            if self.context.trace is not None:
                self.context.trace.append((self, RUNNING, IDLE, None))

    def _recover(self, error: BaseException) -> object:
        """Turn missing data into a marked failure; anything else is an error."""
        if not isinstance(error, NoData):
            raise self.locate(error)
        self.halt()
        for child in self.children:  # one may have started in this very tick
            child.halt()
        self.rewind()
        self._next_failure = Failure(self, str(error), no_data=True)
        return self._no

    def _normalise(self, result: object) -> object:
        """Return a ticker's result if this kind of node may give it, else raise."""
        if result is SUCCESS or result is FAILURE or result is SKIPPED:
            return result
        if result is RUNNING and self._may_run:
            return result
        if result is RUNNING:
            message = "a SyncAction cannot be RUNNING; use StatefulAction or GeneratorAction"
        else:
            message = f"a tick must return SUCCESS, FAILURE, RUNNING or SKIPPED, not {result!r}"
        raise self.locate(TreeError(message))

    def _settle(self, result: object) -> Status:
        """Check a ticker's result and record it."""
        context = self.context
        failure = None
        if result is self._no:
            status: Status = FAILURE
            failure = self._next_failure
            if failure is not None:
                self._next_failure = None
            else:
                failure = context.failure
                if failure is None or not self.uid < failure[0].uid <= self._last_uid:
                    failure = self._plain_failure or self._explain()
            context.failure = failure
        elif result is self._yes:
            status = SUCCESS
        elif result is SKIP:
            status = SKIPPED
        else:
            result = self._normalise(result)
            if result is not RUNNING and result is not SKIPPED:
                return self._settle(result)
            status = result
        if context.trace is not None:
            context.trace.append((self, self._last_status, status, failure))
        self._last_failure = failure
        self._last_status = RUNNING if status is RUNNING else IDLE
        return status

    def _explain(self) -> Failure:
        self._plain_failure = Failure(self, self._default_reason())
        return self._plain_failure

    def _default_reason(self) -> str:
        return f"{self.spec.id} returned FAILURE"
