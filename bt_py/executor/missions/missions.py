"""The executor's rules for goals: one mission at a time, each with a fresh run."""

from __future__ import annotations

from collections.abc import Callable
from logging import INFO, WARNING
from typing import Any

from bt_py.core.errors import TreeError
from bt_py.core.run import RunState, TreeRun
from bt_py.core.status import SUCCESS, Status
from bt_py.executor.checkpoints import Checkpoints, SavedRun
from bt_py.executor.missions.mission import Mission, Order, make_mission
from bt_py.executor.missions.replies import FEEDBACK_PERIOD, Replies
from bt_py.executor.missions.server import REPLACED, ClientGoal, GoalServer, NoClient
from bt_py.executor.missions.trees import MissionTrees, Reader, read_mission_trees
from bt_py.executor.store import TreeStore
from bt_py.monitor.log.failures import with_first_cause
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.ros.resources import resources_of
from bt_py.ros.runtime import RosRuntime

_KEEP_RESULTS = 60.0
_ENDS = {
    RunState.IDLE: "was stopped",
    RunState.FAILURE: "has failed",
    RunState.SKIPPED: "was skipped",
    RunState.ERROR: "has ended with an error",
}
Goal = ClientGoal[Mission]


class Missions(GoalServer[Mission]):
    """Serves `missions`. A mission starts only when the goals of the one before it have ended.

    `adopt` gets each new run, with its mission's name and goal, and starts it once it is STARTING.
    """

    def __init__(
        self,
        ros: RosRuntime,
        settings: ExecutorSettings,
        store: TreeStore,
        checkpoints: Checkpoints,
        adopt: Callable[[TreeRun, dict[str, Any]], None],
    ) -> None:
        super().__init__(ros)
        self.trees = MissionTrees(store)
        self.paused = False
        """While it is set, a mission that takes over from a paused one begins paused."""
        self.awaits_operator = False
        """Whether a checkpoint was found. Work may be half done, so goals are rejected."""
        self._settings, self._checkpoints, self._adopt = settings, checkpoints, adopt
        self._replies: Replies | None = None
        self._complaints: set[str] = set()
        self._feedback = ros.loop.timer(FEEDBACK_PERIOD, self._send_feedback)
        self._lists_trees = False

    def open(self, reader: Reader) -> None:
        """Load the trees, and serve the actions."""
        missions: dict[str, Mission] = {}
        for key, options in self._settings.missions.items():
            try:
                kind = self._ros.transport.action_type(options.type)
                name = self._ros.transport.resolve(options.action_name)
                if name in missions:
                    raise ValueError(f"the action {name} belongs to '{missions[name].key}'")
                if options.is_execute_tree and not self._lists_trees:
                    self._serve_tree_list(key)
            except ValueError as error:
                raise TreeError(f"parameter 'missions.{key}': {error}") from None
            missions[name] = make_mission(key, self._settings, kind)
        self.trees.replace(read_mission_trees(reader, list(missions.values())))
        for mission in missions.values():
            self.serve(mission, _KEEP_RESULTS)

    def close(self, at_exit: bool = False) -> None:
        super().close(at_exit)
        self.trees.close()

    def reply_fields(self) -> set[str]:
        """Return the keys that a feedback or a result reads."""
        kinds = (kind for each in self.actions for kind in (each.type.feedback, each.type.result))
        return {name for kind in kinds for name in kind.fields}

    def activate(self) -> None:
        """Accept goals. If there is a checkpoint, bring its mission up PAUSED instead."""
        self.active = True
        if saved := self._checkpoints.read():
            self._recover(saved)
        self.awaits_operator = bool(saved or self._checkpoints.refusal)
        if self.awaits_operator:
            self._log.warning(f"goals are rejected, since {self._why_wait()}")
        else:
            self._log.info(f"waiting for a goal on {self._action_names()}")

    def start_afresh(self) -> str:
        """Discard an interrupted mission, so that goals are accepted again."""
        if not self.awaits_operator:
            raise TreeError(f"a mission starts with a goal on {self._action_names()}")
        self.stop("the operator discarded it")
        return f"waiting for a goal on {self._action_names()}"

    def pause(self) -> None:
        """Pause the current mission, and any that takes over from it."""
        if self.current is None and not self.waiting:
            raise TreeError("nothing to pause: no mission is under way")
        self.paused = True
        if self.current is not None and self.current.run is not None:
            self.current.run.pause()

    def resume(self) -> None:
        """Go on after a pause."""
        if not self.paused and self.current is None:
            raise TreeError("nothing to resume: no mission is paused")
        self.paused = self.awaits_operator = False
        if self.current is not None and self.current.run is not None:
            self.current.run.resume()

    def stop(self, reason: str) -> None:
        self.paused = self.awaits_operator = False
        super().stop(reason)

    def accepts(self, action: Mission) -> bool:
        self.review()
        reason = self._why_not(action)
        if reason:
            self._log.warning(f"a goal of {action.name} is rejected: {reason}")
        return not reason

    def _why_not(self, mission: Mission) -> str:
        if not self.active:
            return "the node is not active"
        if self.awaits_operator:
            return self._why_wait()
        options = mission.options
        if options.when_busy == "reject" and (others := self.begun() + self.waiting):
            return f"{others[0].action.key} is under way"
        queued = sum(goal.action is mission for goal in self.waiting)
        if options.when_busy == "queue" and queued >= options.queue_size:
            return f"{queued} goals are queued already"
        return ""

    def _why_wait(self) -> str:
        resumable = ", or ~/resume" if self.current else ""
        return f"an interrupted mission may be half done; call ~/start to discard it{resumable}"

    def _action_names(self) -> str:
        return ", ".join(mission.server.name for mission in self.actions)

    def _line_up(self, goal: Goal) -> None:
        mission = goal.action
        if reason := self._why_not(mission):
            raise TreeError(reason)
        self.trees.find(mission, mission.order(goal.handle.request))  # a bad goal replaces nothing
        if mission.options.when_busy != "replace":
            self.waiting.append(goal)
            return
        older = [each for each in self.waiting if each.action.options.when_busy == "replace"]
        self.waiting.insert(0, goal)
        for each in [*older, *filter(None, [self.current])]:
            self._end(each, REPLACED)

    def review(self) -> None:
        super().review()
        if self.current is None and not self.ending:
            self.paused = False

    def _may_start(self, goal: Goal) -> bool:
        return self.current is None and not self.ending

    def _may_answer(self, goal: Goal) -> bool:
        if self._checkpoints.is_behind(goal.since):  # or a restart would bring the mission back
            return False
        return goal.run is None or not resources_of(goal.run.tree.context).requests.live()

    def _start(self, goal: Goal) -> None:
        order = goal.action.order(goal.handle.request)
        run = self.trees.fresh_run(goal.action, order)
        about = {"mission": goal.action.key, "tree": order.tree, "inputs": list(order.keys)}
        self._checkpoints.follow(run, about)
        self._begin(goal, run, Replies(goal.action.type, run.tree))

    def _recover(self, saved: SavedRun) -> None:
        about = saved.about if isinstance(saved.about, dict) else {}
        try:
            mission = next((m for m in self.actions if m.key == about.get("mission")), None)
            if mission is None:
                raise TreeError("it is not of any of these missions")
            run = self.trees.fresh_run(
                mission, Order(about["tree"], dict.fromkeys(about["inputs"]))
            )
        except TreeError as error:
            self._checkpoints.set_aside(str(error))
            return
        replies = Replies(mission.type, run.tree)
        if self._checkpoints.restore(saved, run):
            self.paused = True
            self._begin(ClientGoal(mission, NoClient(), self._ros.steady.now()), run, replies)
        else:
            self.trees.store.discard(run)

    def _begin(self, goal: Goal, run: TreeRun, replies: Replies) -> None:
        board = run.tree.blackboard
        fields = {key: board.get(key) for key in board.inputs or ()}
        self._replies, self._complaints = replies, set()
        self._adopt(run, {"name": goal.action.key, "goal": fields})
        self._follow(goal, run)
        self._feedback.start()
        run.prepare()
        if not isinstance(goal.handle, NoClient):
            run.tree.context.log(INFO, f"the mission {goal.action.key} begins")
        if self.paused:
            run.pause()

    def verdict(self, run: TreeRun, status: Status) -> Status:
        """Return a tick's status. A success whose result does not fit the action is an error."""
        if status is SUCCESS and self._replies:
            try:
                self._replies.check_result()
            except TreeError as error:
                run.abort(error)
        return status

    def _conclude(self, goal: Goal, run: TreeRun, reason: str) -> None:
        assert self._replies is not None
        self._feedback.stop()
        goal.result = self._replies.result(run.state, goal.action.outcome(run.state, reason))
        goal.succeeded = run.state is RunState.SUCCESS
        if goal.succeeded:
            run.tree.context.log(INFO, f"the mission {goal.action.key} has succeeded")
        else:
            text = f"the mission {goal.action.key} {_ENDS[run.state]}: {reason}"
            run.tree.context.log(WARNING, with_first_cause(text, run.first_cause, run.tree.failure))
        self._send_feedback(goal)

    def _send_feedback(self, goal: Goal | None = None) -> None:
        goal = goal or self.current
        if goal is None or self._replies is None:
            return
        feedback, misfits = self._replies.new_feedback()
        if feedback is not None:
            goal.handle.publish_feedback(feedback)
        for misfit in misfits:
            if (subject := misfit.partition(":")[0]) not in self._complaints:
                self._complaints.add(subject)
                self._log.error(f"mission '{goal.action.key}': {misfit}")

    def _serve_tree_list(self, key: str) -> None:
        transport = self._ros.transport
        kind = transport.service_type("btcpp_ros2_interfaces/srv/GetTrees")

        def answer(_request: Any) -> Any:
            return kind.response.make(tree_ids=list(self.trees.checked.get(key, ())))

        transport.serve(kind, "get_loaded_trees", answer)
        self._lists_trees = True
