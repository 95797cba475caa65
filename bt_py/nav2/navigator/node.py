"""`bt_navigator`: stands in for Nav2's node of that name."""

from __future__ import annotations

from functools import partial
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.core.run import TreeRun
from bt_py.core.status import Status
from bt_py.executor.application import Application
from bt_py.executor.runner import Runner
from bt_py.nav2 import choose_release, register
from bt_py.nav2.navigator.dispatch import Dispatcher
from bt_py.nav2.navigator.heartbeat import BondHeartbeat
from bt_py.nav2.navigator.options import TO_POSE, ignored_parameters, read_actions
from bt_py.nav2.navigator.serving import Navigation
from bt_py.nav2.navigator.store import NavigatorStore
from bt_py.nav2.releases import PARAMETERS, installed_release
from bt_py.nav2.robot.listeners import LastMessage
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.requests.client import ActionClient
from bt_py.ros.requests.service import ServiceClient
from bt_py.ros.resources import TreeResources, resources_of
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.interface import Transport

_DISCOVERY = 5.0


class NavigatorNode(Application):
    """Serves Nav2's navigation actions."""

    def __init__(self, transport: Transport) -> None:
        self.release = installed_release(transport)
        self.settings = NavigatorSettings(**PARAMETERS.get(self.release, {}))
        ros = RosRuntime(transport, self.settings)
        runner = Runner(ros, 1000 / self.settings.bt_loop_duration, self)
        super().__init__(
            ros, runner, NavigatorStore(ros, runner, self.settings, lambda: self.actions)
        )
        self.goal_server = self.dispatcher = Dispatcher(ros, self.settings, self.reporter)
        self._resources = TreeResources(self.ros)
        self._heartbeat: BondHeartbeat | None = None
        self._goal_poses: LastMessage | None = None
        self._upkeep = self.ros.loop.lazy_timer(0.1, self._refresh_groot)
        self._discovery = self.ros.loop.timer(_DISCOVERY, self._name_missing_servers)
        foreign = self.parameters.foreign  # declared too, as Nav2's navigator does
        self.parameters.values |= {name: value for name, value in foreign.items() if value != []}

    @property
    def actions(self) -> list[Navigation]:
        """The actions that are served."""
        return self.dispatcher.actions

    def verdict(self, run: TreeRun, status: Status) -> Status:
        return self.dispatcher.verdict(run, status)

    def idle_time(self) -> float:
        return self.dispatcher.idle_time()

    def configure(self) -> None:
        settings = self.settings
        self.store.open()
        choose_release(self.store.factory, self.release)
        register(self.store.factory)
        settings.cancel_timeout = max(
            settings.cancel_timeout, settings.default_cancel_timeout / 1000
        )
        for warning in ignored_parameters(settings, self.parameters.foreign):
            self.ros.log.warning(warning)
        self.runner.rate = 1000 / settings.bt_loop_duration
        self.dispatcher.open(self._resources)
        self._bond = self._resources.publisher("bond/msg/Status", "bond")
        for options in read_actions(settings, self.parameters.values):
            action = Navigation(self.ros, settings, self.store, options)
            self.dispatcher.serve(action, settings.action_server_result_timeout)
            if options.kind is TO_POSE:
                self._serve_goal_poses(action)
        self.reporter.open_monitors(None)
        if any(action.groot for action in self.actions):
            self._upkeep.start()

    def activate(self) -> None:
        runs = [action.load(action.options.tree_for(""), again=True) for action in self.actions]
        if runs:
            self.reporter.watch(runs[0])
        self.dispatcher.active = True
        self._discovery.start()
        if self.settings.bond_heartbeat_period > 0:
            name = self.ros.transport.name.rpartition("/")[2]
            period = self.settings.bond_heartbeat_period
            self._heartbeat = BondHeartbeat(self._bond, name, period, self.ros.steady)

    def deactivate(self, reason: str = "the navigator was deactivated") -> None:
        self._discovery.stop()
        self.ros.goals.cancel_finishing()
        self.dispatcher.active = False
        try:
            self.dispatcher.stop(reason)
        finally:
            if self._heartbeat is not None:
                self._heartbeat.stop()
                self._heartbeat = None

    def clean_up(self, at_exit: bool = False) -> None:
        if self._goal_poses is not None:
            self._goal_poses.close()
            self._goal_poses = None
        self._upkeep.stop()
        for action in self.actions:
            action.close_groot()
        super().clean_up(at_exit)
        self._resources.release()

    def shut_down(self) -> None:
        self.deactivate()
        self.clean_up(at_exit=True)

    def on_error(self, error: TreeError) -> None:
        self.ros.goals.cancel_finishing()
        if self.runner.run is None:
            self.ros.log_error(error)
        else:
            self.runner.run.abort(error)

    def _serve_goal_poses(self, action: Navigation) -> None:
        kind = "geometry_msgs/msg/PoseStamped"
        self._goal_poses = LastMessage(self.ros, kind, "goal_pose", latched=False)
        self._goal_poses.on_each(partial(_forward_pose, action))

    def _name_missing_servers(self) -> None:
        self._discovery.stop()
        missing = {
            each.name
            for run in self.store.runs
            for each in resources_of(run.tree.context).shared.values()
            if isinstance(each, ActionClient | ServiceClient) and not each.ready()
        }
        if missing:
            self.ros.log.warning(
                f"the trees need servers that are missing: {', '.join(sorted(missing))}"
            )

    def _refresh_groot(self) -> None:
        for action in self.actions:
            if action.groot is not None:
                action.groot.refresh()


def _forward_pose(action: Navigation, pose: Any) -> None:
    """Send a `goal_pose` to our own action, so that RViz and others can cancel it."""
    action.server.submit(action.type.goal.make(pose=pose, behavior_tree=""))
