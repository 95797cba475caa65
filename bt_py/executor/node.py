"""`bt_executor`: runs one tree, or missions for clients, under an operator's control."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from bt_py.core.errors import TreeError
from bt_py.core.run import RunState, TreeRun, as_tree_error
from bt_py.core.status import RUNNING, Status
from bt_py.core.tree import Tree
from bt_py.executor.application import Application
from bt_py.executor.checkpoints import Checkpoints
from bt_py.executor.control import RunControl
from bt_py.executor.live_keys import LiveKeys
from bt_py.executor.missions.mission import Mission, make_missions
from bt_py.executor.missions.trees import MissionTrees, TreesByMission, read_mission_trees
from bt_py.executor.reports.mission_topic import MissionTopic, describe_missions
from bt_py.executor.runner import Runner
from bt_py.executor.startup import Startup
from bt_py.executor.trees.background import BackgroundJob
from bt_py.executor.trees.reader import CheckedTree, TreeReader
from bt_py.executor.trees.store import TreeStore
from bt_py.monitor.log.failures import last_line
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.ros.resources import resources_of
from bt_py.ros.runtime import RosRuntime
from bt_py.transport.interface import Transport

T = TypeVar("T")
_EXIT_CODES = {RunState.SUCCESS: 0, RunState.FAILURE: 1, RunState.SKIPPED: 1, RunState.ERROR: 2}


class ExecutorNode(Application):
    """Runs one tree, or missions, and has the services that control them."""

    def __init__(self, transport: Transport) -> None:
        self.settings = ExecutorSettings()
        ros = RosRuntime(transport, self.settings)
        runner = Runner(ros, self.settings.tick_rate, self)
        super().__init__(ros, runner, TreeStore(ros, runner))
        self.checkpoints = Checkpoints(ros, self.settings)
        ros.parameters.live_keys = LiveKeys(ros, self.store, self.checkpoints)
        self.mission_trees = MissionTrees(self.store, ros.log)
        self._control = RunControl(
            ros, self.checkpoints, self.mission_trees, self.store.copy, self._watch
        )
        self.goal_server = self.missions = self._control.missions
        self.missions.on_end = self._exit_if_asked
        if self.settings.missions:
            self.missions.on_change = MissionTopic(ros, self.missions).refresh
            self.reporter.describe_missions = partial(describe_missions, self.missions)
        self._lists_trees = False
        self.active = False
        self._is_reloading = False
        self._configurations = 0
        self._startup: Startup | None = None
        self.ros.parameters.listeners.append(self._on_parameters)
        self._trigger = transport.service_type("std_srvs/srv/Trigger")
        for command in (self.start, self.stop, self.pause, self.resume):
            transport.serve(
                self._trigger,
                f"~/{command.__name__}",
                partial(self._serve, command.__name__, command),
            )
        transport.serve_later(self._trigger, "~/reload", self._serve_reload)

    @property
    def run(self) -> TreeRun:
        """The current run. Raises TreeError if there is none."""
        if self._control.run is None:
            raise TreeError("no mission has run" if self.active else "the node is not configured")
        return self._control.run

    @property
    def tree(self) -> Tree:
        """The current run's tree."""
        return self.run.tree

    def configure(self) -> None:
        self.store.open()
        self.checkpoints.open()
        missions = make_missions(self.settings, self.ros.transport)
        if missions:
            self.mission_trees.replace(read_mission_trees(self._reader(), missions))
        else:
            self.store.build(_read_tree(self._reader()))
        self.checkpoints.events.follow(self.store.runs[0].tree.blackboard)
        self._warn_of_unread_feeds(missions)
        self.reporter.open_monitors(self.settings.groot_port if self.settings.groot else None)
        if missions:
            self.reporter.watch(self.store.runs[0])  # for the monitors to show until a goal comes
            self._serve_tree_list(missions)
            self.missions.open(missions)
        else:
            self._control.adopt(self.store.runs[0])

    def activate(self) -> None:
        self.active = True
        if self.settings.missions:
            self.missions.activate()
        elif not self._control.recover() and self.settings.autostart:
            self.start()

    def deactivate(self, reason: str = "the executor was deactivated") -> None:
        self.active = False
        self._control.leave(reason)
        self.ros.goals.cancel_finishing()

    def clean_up(self, at_exit: bool = False) -> None:
        self._control.run = None
        self._configurations += 1
        super().clean_up(at_exit)
        self.mission_trees.close()
        self.checkpoints.close()

    def shut_down(self) -> None:
        self.deactivate("the executor is shutting down")
        self.clean_up(at_exit=True)

    def on_error(self, error: TreeError) -> None:
        if self._control.run is None:
            self.ros.log_error(error)
        else:
            self._control.run.abort(error)

    def start(self) -> str:
        """Run a fresh tree from the beginning."""
        if not self.active:
            raise TreeError("the node is not active")
        if not self.settings.missions:
            self.store.read_data()
            self.store.give_data(self._control.fresh_run())
        return self._control.start()

    def stop(self) -> str:
        """Halt the tree, and end every mission, also those that are queued."""
        self._control.stop()
        if self._control.run is not None and self.run.error:
            raise TreeError(f"stopped, but {self.run.error}")
        return "stopped"

    def pause(self) -> str:
        """Halt the running leaves, keep every position, and freeze the tree's time."""
        (self.missions if self.settings.missions else self.run).pause()
        if self.run.error and not self.missions.waiting:
            raise TreeError(f"stopped instead, since {self.run.error}")
        return "paused"

    def resume(self) -> str:
        """Go on after a pause."""
        (self.missions if self.settings.missions else self.run).resume()
        return "resumed"

    def _reader(self) -> TreeReader[ExecutorSettings]:
        return TreeReader(self.store.factory, self.settings, self.ros.log)

    def _warn_of_unread_feeds(self, missions: Sequence[Mission] = ()) -> None:
        kinds = (kind for each in missions for kind in (each.type.feedback, each.type.result))
        in_replies = {name for kind in kinds for name in kind.fields}
        unread = [set(self.store.factory.unread_feeds(run.tree)) for run in self.store.runs]
        scripts = [rule.script for rule in self.settings.rules.values() if rule.script]
        in_rules = {key for each in scripts for key in each.reads(self.store.factory.enums)}
        for key in sorted(set.intersection(*unread) - in_replies - in_rules):
            self.ros.log.warning(
                f"no port or script reads topics.{key}; unless a Python node takes it from the"
                " blackboard, remove it to save the subscription"
            )

    def _watch(self, run: TreeRun) -> None:
        run.subscribe(self._on_state)
        self.reporter.watch(run)

    def _on_state(self, run: TreeRun) -> None:
        settings = self.settings
        if self._startup is not None:
            self._startup.cancel()
            self._startup = None
        if run.state is RunState.STARTING:
            nodes, timeout = settings.wait_for_nodes, settings.startup_timeout
            self._startup = Startup(resources_of(run.tree.context), nodes, timeout, run.start)
        elif run.state is RunState.RUNNING:
            self.ros.log.info(f"running {run.tree.name} at {settings.tick_rate:g} Hz")
        elif not settings.missions:
            self._exit_if_asked(run.state)

    def _exit_if_asked(self, state: RunState) -> None:
        if state in _EXIT_CODES and self.settings.on_finish == "exit":
            self.exit_code = max(self.exit_code or 0, _EXIT_CODES[state])

    def verdict(self, run: TreeRun, status: Status) -> Status:
        if self.missions.actions:
            return self.missions.verdict(run, status)
        if status is RUNNING:
            return status
        tree = self.tree
        tree.context.log(*last_line(tree.name, status, tree.failure, self.run.first_cause))
        if self.settings.on_finish != "repeat":
            return status
        if self.settings.data_files:  # a tick reads no file
            self.ros.loop.call_soon(partial(self._update_data, run))
        return RUNNING

    def _update_data(self, run: TreeRun) -> None:
        if not any(node.node_status is RUNNING for node in run.tree.nodes):
            self.store.read_data(reminds=False)
            self.store.give_data(run)

    def _on_parameters(self, names: list[str]) -> None:
        if "tick_rate" in names:
            self.runner.rate = self.settings.tick_rate

    def _serve_reload(self, _request: Any, reply: Callable[[Any], None]) -> None:
        """Read, check and prove on a thread, so that the tree that runs keeps its guards."""
        if self._is_reloading:
            reply(self._refusal("reload", "the last reload is still being checked"))
        elif not self.store.runs:
            reply(self._refusal("reload", "the node is not configured"))
        elif self.missions.actions:
            read = partial(read_mission_trees, self._reader(), self.missions.actions)
            self._reload(read, self._replace_mission_trees, reply)
        else:
            self._reload(partial(_read_tree, self._reader()), self._replace_tree, reply)

    def _reload(
        self, read: Callable[[], T], replace: Callable[[T], str], reply: Callable[[Any], None]
    ) -> None:
        configuration = self._configurations

        def finish(checked: Future[T]) -> None:
            self._is_reloading = False
            if configuration != self._configurations:
                reply(self._refusal("reload", "the node was cleaned up meanwhile"))
            elif error := checked.exception():
                reply(self._refusal("reload", str(as_tree_error(error))))
            else:
                reply(self._serve("reload", partial(replace, checked.result())))

        self._is_reloading = True
        BackgroundJob(self.ros.loop, read, finish)

    def _replace_tree(self, checked: CheckedTree) -> str:
        """A node's `__init__` may take any time, so the old tree is paused while they run."""
        old = self.run
        was_running = old.state is RunState.RUNNING
        if was_running:
            old.pause()
        self.ros.goals.cancel_finishing()
        try:
            fresh = self.store.build(checked)
        except TreeError:
            if was_running and old.state is RunState.PAUSED:
                old.resume()
            raise
        old.stop()
        self._control.adopt(fresh)
        self._warn_of_unread_feeds()
        if self.active and self._control.recover() and self.run.under_way:
            return f"loaded {self.settings.tree_sources()[0]}; ~/resume goes on from the checkpoint"
        return f"loaded {self.settings.tree_sources()[0]}; call ~/start to run it"

    def _replace_mission_trees(self, checked: TreesByMission) -> str:
        is_ticking = self._control.run is not None and self._control.run.state is RunState.RUNNING
        self.mission_trees.replace(checked, build_now=not (is_ticking or self.ros.goals.live()))
        if self._control.run is None:
            self.reporter.watch(self.store.runs[0])
        self.missions.recover()  # a checkpoint that was refused may fit now
        return "loaded; it applies from the next mission"

    def _serve_tree_list(self, missions: Sequence[Mission]) -> None:
        """Serve what BehaviorTree.ROS2 has beside its ExecuteTree action."""
        key = next((each.key for each in missions if each.options.is_execute_tree), None)
        if key is None or self._lists_trees:
            return
        try:
            kind = self.ros.transport.service_type("btcpp_ros2_interfaces/srv/GetTrees")
        except ValueError as error:
            raise TreeError(f"parameter 'missions.{key}': {error}") from None

        def answer(_request: Any) -> Any:
            return kind.response.make(tree_ids=list(self.mission_trees.trees.checked.get(key, ())))

        self.ros.transport.serve(kind, "get_loaded_trees", answer)
        self._lists_trees = True

    def _serve(self, name: str, command: Callable[[], str], _request: Any = None) -> Any:
        try:
            return self._trigger.response.make(success=True, message=command())
        except TreeError as error:
            return self._refusal(name, str(error))

    def _refusal(self, name: str, reason: str) -> Any:
        self.ros.log.warning(f"~/{name} failed: {reason}")
        return self._trigger.response.make(success=False, message=reason)


def _read_tree(reader: TreeReader[ExecutorSettings]) -> CheckedTree:
    path, folders = reader.settings.tree_sources()
    return reader.read_main(path, reader.settings.main_tree or None, folders)
