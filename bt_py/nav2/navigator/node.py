"""`bt_navigator`: stands in for Nav2's node of that name."""

from __future__ import annotations

import re
import time
import uuid
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav2_msgs.action import NavigateToPose
from rcl_interfaces.msg import ParameterDescriptor

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.core.status import Status
from bt_py.nav2 import register
from bt_py.nav2.navigator.dispatch import Dispatcher
from bt_py.nav2.navigator.heartbeat import Heartbeat
from bt_py.nav2.navigator.serving import TO_POSE, ServedAction, kind_of
from bt_py.nav2.nodes.ports import PATH, POSE, empty
from bt_py.nav2.robot.shared import odometry
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.config.settings import Settings
from bt_py.ros.goals.channels import ActionChannel, ServiceChannel
from bt_py.ros.host import RosHost
from bt_py.ros.managed import TreeNode

_OWN_LIBRARY = re.compile(r"(nav2|opennav)_\w+_bt_node")
_DISCOVERY = 5.0
_WAIT_FOR_SERVERS, _WAIT_FOR_ANSWERS = 2.5, 3.0
"""Seconds, at exit, for the tree's goals to end, and then for our own results to go out."""


class Navigator(TreeNode[NavigatorSettings]):
    """The lifecycle node behind `bt_navigator`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("bt_navigator", NavigatorSettings(), **options)
        self.host = RosHost(self.ros)
        self.actions: list[ServedAction] = []
        self.dispatcher: Dispatcher | None = None
        self._retired: list[ServedAction] = []
        self._heartbeat: Heartbeat | None = None
        self._goal_poses: Any = None
        self._upkeep = self.ros.loop.timer(0.1, self._keep_up)
        self._roll_call = self.ros.loop.timer(_DISCOVERY, self._name_missing_servers)
        self._declare_the_rest()

    def _declare_the_rest(self) -> None:
        for name, given in self._parameter_overrides.items():
            if not self.has_parameter(name) and given.value is not None:
                self.declare_parameter(name, given.value, ParameterDescriptor(dynamic_typing=True))
                try:
                    Settings.refuse_near_miss(self.settings, name)
                except TreeError as error:
                    self.log.warning(str(error))

    def configure(self) -> None:
        super().configure()
        register(self.factory)
        settings = self.settings
        for library in settings.plugin_lib_names:
            if not _OWN_LIBRARY.fullmatch(library):
                self.log.warning(
                    f"plugin_lib_names: the C++ library {library} is not loaded, so a tree that"
                    " uses its nodes will not load; list Python versions of them in 'plugins'"
                )
        while self._retired:
            self._retired.pop().close()
        self.runner.rate = 1000 / settings.bt_loop_duration
        self.dispatcher = Dispatcher(self)
        odometry(self.host)
        self._bond = self.host.publisher("bond/msg/Status", "bond")
        plugins = {name: self.get_parameter(f"{name}.plugin").value for name in settings.navigators}
        for kind in dict.fromkeys(kind_of(*each) for each in plugins.items()):
            self.actions.append(ServedAction(self, self.dispatcher, kind))
            if kind is TO_POSE:
                self._serve_goal_poses()
        self.reporter.open_monitors(settings, None)
        if any(action.groot for action in self.actions):
            self._upkeep.start()

    def activate(self) -> None:
        trees = [action.load(action.file_for(""), again=True) for action in self.actions]
        if trees:
            self.reporter.watch(trees[0])
        self._roll_call.start()
        if self.settings.bond_heartbeat_period > 0:
            period = self.settings.bond_heartbeat_period
            self._heartbeat = Heartbeat(self._bond, self.get_name(), period)

    def deactivate(self) -> None:
        self._roll_call.stop()
        try:
            if self.dispatcher is not None:
                self.dispatcher.stop("the navigator was deactivated")
        finally:
            if self._heartbeat is not None:
                self._heartbeat.stop()
                self._heartbeat = None

    def clean_up(self) -> None:
        if self._goal_poses is not None:
            self.destroy_subscription(self._goal_poses)
            self._goal_poses = None
        for action in self.actions:
            action.close_groot()
        self._retired += self.actions  # each stays until its clients have their results
        self.actions = []
        self._upkeep.start(0.0)
        self.host.release()
        super().clean_up()

    def on_cleanup(self, state: Any) -> Any:
        if self.dispatcher is not None:
            self.dispatcher.answer_all()
        return super().on_cleanup(state)

    def trigger_shutdown(self) -> Any:
        """Shut down, and spin until every client has been answered."""
        began = time.monotonic()
        try:
            return super().trigger_shutdown()
        finally:
            while any(action.owes_results() for action in self._retired):
                if time.monotonic() - began > _WAIT_FOR_ANSWERS:
                    break
                if time.monotonic() - began > _WAIT_FOR_SERVERS and self.dispatcher is not None:
                    self.dispatcher.answer_all()
                self.ros.loop.run_once(0.01)
            self._close_retired()

    def make_blackboard(self, host: RosHost) -> Blackboard:
        board, settings = super().make_blackboard(host), self.settings
        ours = {
            settings.goal_blackboard_id: empty(POSE),
            settings.goals_blackboard_id: [],
            settings.path_blackboard_id: empty(PATH),
            "number_recoveries": 0,
            **dict.fromkeys(settings.error_code_names, 0),
        }
        board.update(ours)
        if "initial_pose_received" not in board.entries:
            board["initial_pose_received"] = False
        return board

    def after_tick(self, status: Status) -> None:
        if self.dispatcher is not None:
            self.dispatcher.after_tick(status)

    def after_error(self, error: TreeError) -> None:
        if self.dispatcher is not None and self.dispatcher.current is not None:
            self.dispatcher.after_error(error)
        else:
            self.log.error(str(error))

    def _serve_goal_poses(self) -> None:
        """Send each `goal_pose` to our own action, so that RViz and others can cancel it."""
        service = NavigateToPose.Impl.SendGoalService
        action = self.resolve_topic_name(TO_POSE.name)
        channel = self.host.service(service, f"{action}/_action/send_goal")

        def forward(pose: Any) -> None:
            request = service.Request(goal=NavigateToPose.Goal(pose=pose))
            request.goal_id.uuid = list(uuid.uuid4().bytes)
            channel.forget(channel.call(request, lambda _: None))

        self._goal_poses = self.create_subscription(PoseStamped, "goal_pose", forward, 10)

    def _name_missing_servers(self) -> None:
        self._roll_call.stop()
        missing = {
            each.name
            for tree in self.trees
            for each in tree.context.host.resources.values()
            if isinstance(each, ActionChannel | ServiceChannel) and not each.ready()
        }
        if missing:
            self.log.warning(
                f"the trees need servers that are missing: {', '.join(sorted(missing))}"
            )

    def _keep_up(self) -> None:
        self._close_retired()
        servers = [action.groot for action in self.actions if action.groot]
        for server in servers:
            server.refresh()
        if not servers and not self._retired:
            self._upkeep.stop()

    def _close_retired(self) -> None:
        for action in [each for each in self._retired if not each.owes_results()]:
            self._retired.remove(action)
            action.close()
