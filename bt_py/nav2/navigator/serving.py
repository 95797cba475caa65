"""One of the navigator's two actions: its server, its tree, and its clients' goals."""

from __future__ import annotations

import math
import os
import time
from typing import TYPE_CHECKING, Any, NamedTuple

from ament_index_python import PackageNotFoundError, get_package_share_directory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future

from bt_py.core.data.values import port_type
from bt_py.core.errors import TreeError
from bt_py.core.tree import Tree
from bt_py.monitor import Monitors
from bt_py.ros.messages import load_interface

if TYPE_CHECKING:
    from bt_py.nav2.navigator.dispatch import Dispatcher
    from bt_py.nav2.navigator.node import Navigator

_DELIVERY = 0.25
"""Seconds for a result to be asked for and sent, once there is one."""


class Kind(NamedTuple):
    """What tells the two actions apart."""

    name: str
    type: str
    tree_parameter: str
    groot_port: int
    several: bool


TO_POSE = Kind("navigate_to_pose", "NavigateToPose", "default_nav_to_pose_bt_xml", 1667, False)
THROUGH_POSES = Kind(
    "navigate_through_poses", "NavigateThroughPoses", "default_nav_through_poses_bt_xml", 1669, True
)


def kind_of(name: str, plugin: str | None) -> Kind:
    """Find the action that an entry of `navigators` stands for."""
    for kind in (TO_POSE, THROUGH_POSES):
        stock = [f"nav2_bt_navigator{joint}{kind.type}Navigator" for joint in ("::", "/")]
        if plugin in stock or (plugin is None and name == kind.name):
            return kind
    raise TreeError(
        f"parameter 'navigators': '{name}' is not one of Nav2's own two, and a C++ navigator"
        " plugin cannot be loaded"
    )


class ClientGoal:
    """A goal that a client has sent us."""

    def __init__(self, action: ServedAction, handle: Any) -> None:
        self.action, self.handle = action, handle
        self.since = time.monotonic()
        """When it arrived or, once it has an outcome, when it got that."""
        self.result = action.cls.Result()
        self.reached = False
        self.answered = Future()

    def conclude(self, reason: str = "", code: int = 0, reached: bool = False) -> None:
        """Settle its result, without telling the client yet."""
        self.since, self.reached = time.monotonic(), reached
        self.result.error_code, self.result.error_msg = code, reason

    def answer(self) -> None:
        """Tell the client."""
        self.answered.set_result(None)


class ServedAction:
    """Hands goals and cancels to the dispatcher, which answers each goal when it sees fit."""

    def __init__(self, navigator: Navigator, dispatcher: Dispatcher, kind: Kind) -> None:
        self.kind, self.host, self._dispatcher = kind, navigator.host, dispatcher
        self.cls = load_interface(f"nav2_msgs/action/{kind.type}", "action")
        self.goals: dict[bytes, ClientGoal] = {}
        """The goals that have no result yet."""
        self.tree: Tree | None = None
        self.file = ""
        self._navigator, self._answered_at = navigator, -math.inf
        self._default_file = self._find_default_file()
        self.groot = self._open_groot()
        self._feedback_topic = f"{navigator.resolve_topic_name(kind.name)}/_action/feedback"
        self._server = ActionServer(
            navigator,
            self.cls,
            navigator.resolve_topic_name(kind.name),
            self._execute,
            goal_callback=lambda _: GoalResponse["ACCEPT" if navigator.active else "REJECT"],
            handle_accepted_callback=self._accepted,
            cancel_callback=self._cancelled,
            result_timeout=math.ceil(navigator.settings.action_server_result_timeout),
        )
        self.publish_feedback = self._server._handle.publish_feedback

    def _find_default_file(self) -> str:
        given: str = getattr(self._navigator.settings, self.kind.tree_parameter)
        try:
            stock = f"behavior_trees/{self.kind.name}_w_replanning_and_recovery.xml"
            return given or os.path.join(get_package_share_directory("nav2_bt_navigator"), stock)
        except PackageNotFoundError:
            raise TreeError(
                f"parameter '{self.kind.tree_parameter}' is required, since nav2_bt_navigator,"
                " which has the stock trees, is not installed"
            ) from None

    def _option(self, name: str, default: Any) -> Any:
        value = self._navigator.get_parameter(name := f"{self.kind.name}.{name}").value
        try:
            return default if value is None else port_type(type(default)).convert(value, {})
        except ValueError as error:
            raise TreeError(f"parameter '{name}': {error}") from None

    def _open_groot(self) -> Monitors | None:
        if not self._option("enable_groot_monitoring", False):
            return None
        try:
            return Monitors(
                groot_port=self._option("groot_server_port", self.kind.groot_port),
                host=self._navigator.settings.monitor_host,
                warn=lambda text: self._navigator.log.warning(text),
            )
        except OSError as error:
            raise TreeError(str(error)) from None

    def file_for(self, asked: str) -> str:
        """Return the tree file that a goal's `behavior_tree` means."""
        return os.path.abspath(os.path.expanduser(asked or self._default_file))

    def load(self, file: str, again: bool) -> Tree:
        """Make this file's tree the action's own. The blackboard's values carry over."""
        old = self.tree
        if old is not None and file == self.file and not again:
            return old
        self.tree, self.file = self._navigator.load(file), file
        if old is not None:
            board = old.blackboard
            self.tree.blackboard.update({k: board[k] for k in board if k not in board.feeds})
            self._navigator.discard(old)
        if self.groot is not None:
            self.groot.watch(self.tree)
        return self.tree

    def feedback_is_heard(self) -> bool:
        """Tell whether anybody subscribes to the feedback."""
        return bool(self._navigator.handle.get_count_subscribers(self._feedback_topic))

    def _accepted(self, handle: Any) -> None:
        goal = self.goals[bytes(handle.goal_id.uuid)] = ClientGoal(self, handle)
        handle.execute()
        self._dispatcher.receive(goal)

    def _cancelled(self, _: Any) -> Any:
        self.host.ros.loop.call_soon(self._dispatcher.review)  # it is marked once this returns
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        goal = self.goals[bytes(handle.goal_id.uuid)]
        await goal.answered
        if goal.reached:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        del self.goals[bytes(handle.goal_id.uuid)]
        self._answered_at = time.monotonic()
        return goal.result

    def owes_results(self) -> bool:
        """Tell whether a client may still be without its result."""
        return bool(self.goals) or time.monotonic() - self._answered_at < _DELIVERY

    def close_groot(self) -> None:
        """Stop the Groot2 server, if there is one."""
        if self.groot is not None:
            self.groot.close()
            self.groot = None

    def close(self) -> None:
        """Take the action off the graph."""
        self._server.destroy()
