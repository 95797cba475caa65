"""What Nav2's action and service nodes have in common: timeouts, error codes and cancels."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from bt_py.core.data.lazy import LazyEntry
from bt_py.core.data.ports import Input, Output
from bt_py.core.data.values import at_least
from bt_py.core.engine.facts import Facts
from bt_py.core.result import Failure, Result
from bt_py.core.status import SUCCESS
from bt_py.nav2.nodes.ports import option, peek_at
from bt_py.nav2.robot.shared import nav2_shared
from bt_py.nav2.variants import original
from bt_py.nodes.navigation import Overruled
from bt_py.ros.config.options import SECONDS
from bt_py.ros.nodes.action import RosAction
from bt_py.ros.nodes.request import ClientNode
from bt_py.ros.nodes.service import RosService
from bt_py.script import TextInput
from bt_py.transport.goal_protocol import Outcome

_LEAST_WAIT = 5.0
_PATIENCE = "seconds to wait for the server; by default 5, or Nav2's timeouts if they are longer"


def server(default: str) -> Input[Any]:
    """Declare the `server_name` port."""
    return TextInput(
        default=default, name="server_name", description="the action's name", optional=True
    )


class _Client(ClientNode):
    also_writes = ("@number_recoveries",)
    server_timeout = option(
        at_least(0, float), None, "milliseconds for the server to answer; only lengthens the wait"
    )
    is_recovery: Any = False
    """Whether each start counts in `number_recoveries`."""
    _handles_lazy_paths: ClassVar[bool] = False
    """Whether its code can do with a Lazy at the port `path`. This is not inherited."""

    def __init__(self) -> None:
        self.nav2 = nav2_shared(self.context)
        self._asked: dict[str, Any] = {}

    def fields(self) -> dict[str, Any]:
        """Return the fields of the goal or request. One that is None stays empty."""
        return {}

    def inputs(self, *names: str) -> dict[str, Any]:
        """Return the ports that fill the fields of the same names."""
        return {name: getattr(self, name) for name in names}

    @cached_property
    def _has_lazy_path(self) -> bool:
        is_able = vars(original(type(self))).get("_handles_lazy_paths", False)
        return is_able and isinstance(self.bindings["path"], LazyEntry)

    def _path_to_send(self) -> Any:
        """Read the port `path`. A plan is not decoded just to be sent on."""
        return peek_at(self, "path") if self._has_lazy_path else self.inputs("path")["path"]

    def _message(self) -> dict[str, Any]:
        self._asked = self.fields()
        given = ((name, value) for name, value in self._asked.items() if value is not None)
        return {name: value for name, value in given if self._belongs(name, value)}

    def _belongs(self, field: str, value: Any) -> bool:
        """Leave out a field of another release, unless the tree has asked for it."""
        is_foreign = field in self.absent_ports and value == getattr(self, field)
        return (self._outgoing.has_field(field) and not is_foreign) or field in self.spec.ports

    def _seconds_to_wait(self) -> float:
        settings, given = self.nav2.settings, self.server_timeout
        answer = settings.default_server_timeout if given is None else given
        return float(max(_LEAST_WAIT, answer / 1000, settings.wait_for_service_timeout / 1000))

    def _count(self) -> None:
        if self.is_recovery:
            board = self.blackboard.root
            board["number_recoveries"] = board.get("number_recoveries", 0) + 1


class Nav2Service(_Client, RosService):
    """A Nav2 service: SUCCESS on a reply."""

    node_facts = Facts(waits_for_reply=True)
    request_fields = None  # type: ignore[assignment]
    patience = option(SECONDS, None, _PATIENCE, name="timeout")

    @property
    def timeout(self) -> float:
        """Seconds to find the server and hear back."""
        return self.patience or self._seconds_to_wait()

    def make_request(self, request: Any) -> Mapping[str, Any]:
        return self._message()

    def on_start(self) -> Result:
        self._count()
        return super().on_start()


class Nav2Action(_Client, RosAction):
    """A Nav2 action. A subclass declares its ports, `fields` and `report`."""

    node_facts = Facts(waits_for_reply=True, may_be_overruled=True)
    goal_fields = None  # type: ignore[assignment]
    restart_timeout = 0.0
    patience = option(SECONDS, None, _PATIENCE, name="accept_timeout")
    error_code_id: Any = Output(int, description="the result's error code; 0 is none")
    error_msg: Any = Output(str, description="what went wrong, or nothing")
    timeout_code: ClassVar[str] = "TIMEOUT"
    """The result's constant for a goal that is not acknowledged."""
    follows_inputs: ClassVar[bool] = False
    """Whether a change of `fields` replaces the running goal."""
    empties_outputs: ClassVar[bool] = False
    """Whether a failure or a halt reports an empty result."""

    @property
    def accept_timeout(self) -> float:
        """Seconds to find the server, and for it to acknowledge."""
        return self.patience or self._seconds_to_wait()

    def report(self, result: Any) -> None:
        """Write a result to the outputs."""

    def report_error(self, result: Any) -> None:
        """Write a result's error to the outputs. Humble's results have none, and None has none."""
        self.error_code_id = getattr(result, "error_code", 0)
        self.error_msg = getattr(result, "error_msg", None) or ""

    def make_goal(self, goal: Any) -> Mapping[str, Any]:
        return self._message()

    def needs_update(self) -> bool:
        if not self.follows_inputs:
            return False
        asked, self._asked = self._asked, self.fields()
        return asked != self._asked

    def on_start(self) -> Result:
        self._count()
        return super().on_start()

    def on_result(self, result: Any) -> Result:
        status = super().on_result(result)
        self.report(result)
        self.report_error(result if status is not SUCCESS else None)
        return status

    def on_failure(self, outcome: Outcome, result: Any) -> Result:
        if outcome is Outcome.WITHDRAWN:  # by one of this tree's own Cancel nodes
            self._end_with(0)
            return SUCCESS
        status = super().on_failure(outcome, result)
        if outcome is Outcome.ABORTED:
            self.report_error(result)
        elif outcome is Outcome.REJECTED:
            self.error_code_id = self._code("GOAL_REJECTED")
        elif outcome is Outcome.UNACKNOWLEDGED:
            self.error_code_id = self._code(self.timeout_code) or self._code("UNKNOWN")
        elif outcome not in (Outcome.LOST, Outcome.STALLED):
            self.error_code_id = 0
        if outcome is Outcome.CANCELED and isinstance(status, Failure):
            status = self.nav2.notes.overruled = Overruled(*status)
        return status

    def fail(self, reason: str) -> Failure:
        self._end_with(self._code("UNKNOWN"), reason)  # never leave an earlier goal's code
        return super().fail(reason)

    def on_halted(self) -> None:
        self._end_with(0)

    def _code(self, name: str) -> int:
        return int(self._action.result.constants.get(name, 0))

    def _end_with(self, code: int, message: str = "") -> None:
        self.error_code_id, self.error_msg = code, message
        if self.empties_outputs:
            self.report(self._action.result.blank())
