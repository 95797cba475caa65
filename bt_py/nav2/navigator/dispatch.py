"""Nav2's rules for the goal server: which goal the tree works on, and how each one ends."""

from __future__ import annotations

import math
from typing import Any

from bt_py.core.errors import NoData, TreeError
from bt_py.core.run import RunState, TreeRun
from bt_py.core.status import FAILURE, RUNNING, SUCCESS, Status
from bt_py.executor.missions.server import REPLACED, ClientGoal, GoalServer
from bt_py.executor.reports.reporter import Reporter
from bt_py.monitor.log.failures import with_first_cause
from bt_py.nav2.navigator.feedback import Feedback
from bt_py.nav2.navigator.results import settled, take_error
from bt_py.nav2.navigator.serving import Navigation
from bt_py.nav2.navigator.tree_log import TreeLog
from bt_py.nav2.nodes.ports import PATH, POSES, empty
from bt_py.nav2.robot.geometry import is_finite
from bt_py.nav2.robot.shared import Nav2Shared, NavigationNotes, nav2_shared
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.resources import TreeResources
from bt_py.ros.runtime import RosRuntime

_LOOK_AROUND = 0.25
Goal = ClientGoal[Navigation]


class Dispatcher(GoalServer[Navigation, Goal]):
    """A goal waits for TF. A newer one takes over the running tree, without stopping the robot."""

    goal_class = Goal

    def __init__(self, ros: RosRuntime, settings: NavigatorSettings, reporter: Reporter) -> None:
        super().__init__(ros)
        self._settings, self._reporter = settings, reporter
        self._notes = NavigationNotes()
        self._feedback: Feedback | None = None
        self._preempted_at = 0.0
        self._looking = ros.loop.lazy_timer(_LOOK_AROUND, self._look_for_listeners)
        self._feeding_back = ros.loop.lazy_timer(math.inf, self._publish_feedback)
        """Runs while somebody subscribes to the current goal's feedback."""

    def open(self, resources: TreeResources) -> None:
        """Start listening to the robot."""
        self._shared = Nav2Shared(resources)
        self._transforms = self._shared.transforms()
        self._shared.odometry()  # the first feedback needs messages from before the goal
        self._tree_log = TreeLog(resources, self._settings.bt_log_idle_transitions)

    def _line_up(self, goal: Goal) -> None:
        for other in filter(None, [self.current, *self.waiting]):
            if other.action is not goal.action and not self._settings.allow_navigator_preemption:
                raise TreeError(f"{other.action.name} is running")
        for other in list(self.waiting):
            self._end(other, REPLACED)
        self.waiting.append(goal)

    def _cancel(self, goal: Goal) -> None:
        if goal is self.current or goal in self.waiting:
            self.stop("the navigation was cancelled")

    def _needs_polling(self) -> bool:
        return bool(self.waiting) or super()._needs_polling()

    def _may_start(self, goal: Goal) -> bool:
        try:
            self._poses(goal)
        except NoData:
            patience = max(self._settings.transform_tolerance, self._settings.tf_max_age)
            return self._ros.steady.now() - goal.since >= patience
        except TreeError:
            pass  # `_start` refuses it
        return True

    def _may_answer(self, goal: Goal) -> bool:
        goals, waited = self._ros.goals, self._ros.steady.now() - goal.since
        return goals.unfinished_cancel() is None or waited >= goals.cancel_timeout

    def _poses(self, goal: Goal) -> list[Any]:
        request, settings = goal.handle.request, self._settings
        poses = POSES.convert(request.poses, {}) if goal.action.kind.several else [request.pose]
        if not all(map(is_finite, poses)):
            raise TreeError("a pose has a NaN or an infinity in it")
        if not all(pose.header.frame_id for pose in poses):
            raise TreeError("a pose has no header.frame_id")
        self._transforms.pose(settings.global_frame, settings.robot_base_frame)
        return [self._transforms.convert(pose, settings.global_frame) for pose in poses]

    def _start(self, goal: Goal) -> None:
        """Nothing is changed before the goal is known to be good."""
        action, current = goal.action, self.current
        old = current if current is not None and current.action is action else None
        code = "FAILED_TO_LOAD_BEHAVIOR_TREE"
        try:
            name = action.options.tree_for(goal.handle.request.behavior_tree)
            if old is not None and name != action.tree:
                raise TreeError(f"it names another tree than {action.tree}, which is running")
            code = "TF_ERROR"
            poses = self._poses(goal)
            code = "FAILED_TO_LOAD_BEHAVIOR_TREE"
            run = action.load(name, self._settings.always_reload_bt_xml and old is None)
        except (NoData, TreeError) as error:
            self._refuse(goal, str(error), action.failure(str(error), action.code(code)))
            return
        if current is not None and old is None:
            self._end(current, REPLACED)
        self._hand_over(goal, old, run, poses)

    def _hand_over(self, goal: Goal, old: Goal | None, run: TreeRun, poses: list[Any]) -> None:
        """Give the tree a new goal, and start it unless it is running for the old one."""
        action, settings = goal.action, self._settings
        tree, board = run.tree, run.tree.blackboard
        if action.kind.several:
            board[action.keys.goals] = poses
            action.begin_statuses(board, poses)
        else:
            board[action.keys.goal] = poses[0]
        board["number_recoveries"] = 0
        nav2_shared(tree.context).forget_updates()
        self._feedback = Feedback(goal, tree, settings, self._shared)
        self._follow(goal, run)
        if old is not None:
            self._preempted_at = self._ros.steady.now()
            old.result = action.failure(REPLACED)
            self._answer(old)
            self._ros.wake()
        else:
            action.update_data(run)
            board[action.keys.path] = empty(PATH)
            self._preempted_at = 0.0
            self._notes = nav2_shared(tree.context).notes = NavigationNotes()
            tree.failure = None
            run.start()
            self._reporter.watch(run)
            self._looking.start()
        self._look_for_listeners()
        places = [f"({each.pose.position.x:.2f}, {each.pose.position.y:.2f})" for each in poses]
        self._log.info(f"navigating to {places[-1] if places else 'no pose'}")

    def verdict(self, run: TreeRun, status: Status) -> Status:
        """Say what a tick's result means for the navigation."""
        followed = self._notes.followed_plan_asked_at
        if self._notes.overruled is not None:
            return FAILURE
        if status is SUCCESS and followed is not None and followed < self._preempted_at:
            self._preempted_at = 0.0  # the robot is at the old goal, not the new one
            run.rewind()
            self._ros.wake()
            return RUNNING
        return status

    def idle_time(self) -> float:
        """Return, after a tick, for how many seconds no other is needed unless something wakes."""
        skipper = None if self.current is None else self.current.action.skipper
        return 0.0 if skipper is None else skipper.after_tick()

    def _look_for_listeners(self) -> None:
        goal = self.current
        settings = self._settings
        gap = max(1 / settings.feedback_rate, settings.bt_loop_duration / 1000)
        self._feeding_back.period = gap
        if goal is None or not goal.action.server.feedback_is_heard():
            self._feeding_back.stop()
        elif not self._feeding_back.running:
            self._feeding_back.start(0.0)
        if self._feedback is not None and self._feeding_back.running:
            self._feedback.note_speed()
        self._tree_log.follow(goal.run.tree if goal and goal.run else None)

    def _publish_feedback(self) -> None:
        if self._feedback is not None and self.current is not None:
            self._feedback.publish()

    def _conclude(self, goal: Goal, run: TreeRun, reason: str) -> None:
        self._looking.stop()
        self._look_for_listeners()
        if run.state is RunState.FAILURE:
            reason = str(self._notes.overruled or reason)
        action, board = goal.action, run.tree.blackboard
        code, message = take_error(board, self._settings)
        if run.state is RunState.ERROR:
            code = code or action.code("UNKNOWN")
        if run.state is RunState.FAILURE and message not in reason:
            reason = f"{message}; {reason}"
        if run.state in (RunState.SUCCESS, RunState.IDLE):
            self._log.info(reason or "the goal is reached")
        else:
            reason = with_first_cause(reason, run.first_cause, run.tree.failure)
            self._log.error(f"the navigation failed: {reason}")
        goal.succeeded, goal.result = run.state is RunState.SUCCESS, action.failure(reason, code)
        if (statuses := action.statuses(board)) is not None:
            goal.result.waypoint_statuses = settled(statuses, goal.succeeded)
