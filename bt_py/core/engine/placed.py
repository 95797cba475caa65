"""A node's place in its tree, and the failures and errors that name that place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from bt_py.core.context import Context
from bt_py.core.data.blackboard import Blackboard, Entry
from bt_py.core.engine.declared import Declared
from bt_py.core.engine.node_resource import NodeLogger
from bt_py.core.errors import TreeError, describe
from bt_py.core.model import NodeDef
from bt_py.core.result import Failure

Code = Callable[[], Any]
"""A node's own `tick` or `check`, or one step of a halt."""

PROCESS_ENDING = (KeyboardInterrupt, SystemExit)
"""The exceptions that pass through a tree as they are. Any other becomes a TreeError."""


class Placed(Declared, engine=True):
    """The part of a Node that is settled at load: its names, its neighbours and its ports."""

    __slots__ = (
        "__dict__", "_plain_failure", "bindings", "blackboard", "children", "context", "name",
        "name_in_path", "parent", "spec", "uid",
    )  # fmt: skip

    name: str
    name_in_path: str
    """The name, numbered as in `Dock[2]` if an earlier sibling has it too."""
    spec: NodeDef
    uid: int
    parent: Placed | None
    children: Sequence[Placed]
    context: Context
    blackboard: Blackboard
    bindings: dict[str, Entry]
    _plain_failure: Failure | None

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

    def fail(self, reason: str) -> Failure:
        """Make a FAILURE that has a reason: `return self.fail("why")`."""
        return Failure(self, str(reason) or self._default_reason())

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

    def _make_plain_failure(self) -> Failure:
        self._plain_failure = Failure(self, self._default_reason())
        return self._plain_failure

    def _default_reason(self) -> str:
        return f"{self.spec.id} returned FAILURE"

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


def connect(node: Placed) -> None:
    """Bind a node's ports, and open what else its class declares."""
    for name, port in node.ports.items():
        try:
            port.bind(node, port.argument(node.spec.ports))
        except ValueError as error:
            raise TreeError(f"port '{name}': {error}") from None
    for belonging in node.declared_belongings if node.context.host is not None else ():
        try:
            belonging.of(node)
        except ValueError as error:
            raise TreeError(f"{belonging.attribute}: {error}") from None
