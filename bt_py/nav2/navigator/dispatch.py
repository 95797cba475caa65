"""Decides which client's goal the tree is working on, and how each one ends."""

from __future__ import annotations

from typing import Any

from bt_py.core.errors import NoData, TreeError
from bt_py.core.run import RunState, TreeRun
from bt_py.core.status import FAILURE, RUNNING, SUCCESS, Status
from bt_py.core.tree import Tree
from bt_py.nav2.navigator.feedback import Feedback
from bt_py.nav2.navigator.serving import ClientGoal
from bt_py.nav2.navigator.tree_log import TreeLog
from bt_py.nav2.nodes.ports import PATH, empty
from bt_py.nav2.robot.geometry import is_finite
from bt_py.nav2.robot.shared import Nav2Shared, NavigationNotes, nav2_shared
from bt_py.nav2.settings import NavigatorSettings
from bt_py.ros.reporting import Reporter
from bt_py.ros.resources import TreeResources

_REVIEW = 0.01
_LOOK_AROUND = 0.25


class Dispatcher:
    """A goal waits for TF, runs, and is answered once the goals that its tree sent have ended."""

    def __init__(
        self, resources: TreeResources, settings: NavigatorSettings, reporter: Reporter
    ) -> None:
        self.waiting: ClientGoal | None = None
        self.current: ClientGoal | None = None
        self.ending: list[ClientGoal] = []
        self._ros, self._log = resources.ros, resources.ros.log
        self._settings, self._reporter = settings, reporter
        self._shared = Nav2Shared(resources)
        self._transforms = self._shared.transforms()
        self._shared.odometry()  # the first feedback needs messages from before the goal
        self._tree_log = TreeLog(resources)
        self._run: TreeRun | None = None
        self._notes = NavigationNotes()
        self._stop_reason = ""
        self._feedback: Feedback | None = None
        self._heard = False
        self._preempted_at = 0.0
        self._reviewing = self._ros.loop.timer(_REVIEW, self.review)
        self._looking = self._ros.loop.timer(_LOOK_AROUND, self._look_for_listeners)

    def receive(self, goal: ClientGoal) -> None:
        """Take a new goal."""
        self.review()
        other = self.current or self.waiting
        if other is not None and other.action is not goal.action:
            self._refuse(goal, f"{other.action.kind.name} is running")
            return
        if self.waiting is not None:
            self._refuse(self.waiting, "a newer goal has taken its place")
        self.waiting = goal
        self.review()

    def review(self) -> None:
        """Act on cancels, try to start the waiting goal, and give the answers that are due."""
        if any(goal and goal.handle.cancel_requested() for goal in (self.current, self.waiting)):
            self.stop("the navigation was cancelled")
        if self.waiting is not None:
            self._admit(self.waiting)
        goals, now = self._ros.goals, self._ros.steady.now()
        for goal in list(self.ending):
            if goals.unfinished_cancel() is None or now - goal.since >= goals.cancel_timeout:
                self.ending.remove(goal)
                goal.answer()
        if self.waiting is None and not self.ending:
            self._reviewing.stop()
        elif not self._reviewing.running:
            self._reviewing.start()

    def stop(self, reason: str) -> None:
        """End the running goal and the waiting one."""
        if self.waiting is not None:
            self._refuse(self.waiting, reason)
            self.waiting = None
        if self._run is not None:
            self._stop_reason = reason
            self._run.stop()

    def answer_all(self) -> None:
        """Answer the goals that have ended, without waiting for the servers any longer."""
        while self.ending:
            self.ending.pop().answer()

    def _verdict(self, status: Status) -> Status:
        """Hear a tick's result, and say what it means for the navigation."""
        assert self._run is not None
        followed = self._notes.followed_plan_asked_at
        if self._notes.overruled is not None:
            return FAILURE
        if status is RUNNING and self._heard and self._feedback is not None:
            self._feedback.publish()
        if status is SUCCESS and followed is not None and followed < self._preempted_at:
            self._preempted_at = 0.0  # the robot is at the old goal, not the new one
            self._run.rewind()
            self._ros.wake()
            return RUNNING
        return status

    def _refuse(self, goal: ClientGoal, reason: str) -> None:
        self._log.warning(f"a goal of {goal.action.kind.name} is not run: {reason}")
        goal.conclude(reason)
        goal.answer()

    def _admit(self, goal: ClientGoal) -> None:
        """Start a goal, or let it wait. Nothing is changed before it is known to be good."""
        action, settings = goal.action, self._settings
        try:
            file = action.file_for(goal.handle.request.behavior_tree)
            if self.current is not None and file != action.file:
                raise TreeError(f"it names another tree than {action.file}, which is running")
            poses = self._poses(goal)
            run = action.load(file, settings.always_reload_bt_xml and self.current is None)
        except NoData as error:
            patience = max(settings.transform_tolerance, settings.tf_max_age)
            if self._ros.steady.now() - goal.since < patience:
                return
            self._refuse(goal, str(error))
        except TreeError as error:
            self._refuse(goal, str(error))
        else:
            self._start(goal, run, poses)
        self.waiting = None

    def _poses(self, goal: ClientGoal) -> list[Any]:
        request, settings = goal.handle.request, self._settings
        poses = request.poses if goal.action.kind.several else [request.pose]
        if not all(map(is_finite, poses)):
            raise TreeError("a pose has a NaN or an infinity in it")
        if not all(pose.header.frame_id for pose in poses):
            raise TreeError("a pose has no header.frame_id")
        self._transforms.pose(settings.global_frame, settings.robot_base_frame)
        return [self._transforms.convert(pose, settings.global_frame) for pose in poses]

    def _start(self, goal: ClientGoal, run: TreeRun, poses: list[Any]) -> None:
        settings, tree, board = self._settings, run.tree, run.tree.blackboard
        if goal.action.kind.several:
            board[settings.goals_blackboard_id] = poses
        else:
            board[settings.goal_blackboard_id] = poses[0]
        board["number_recoveries"] = 0
        old, self.current = self.current, goal
        self._feedback = Feedback(goal, tree, settings, self._shared)
        if old is not None:
            self._preempted_at = self._ros.steady.now()
            old.conclude("a newer goal has taken its place")
            old.answer()
        else:
            board[settings.path_blackboard_id] = empty(PATH)
            self._run, self._preempted_at = run, 0.0
            self._notes = nav2_shared(tree.context).notes = NavigationNotes()
            tree.context.failure = None
            run.verdict = self._verdict
            run.subscribe(self._on_state)
            run.start()
            self._reporter.watch(run)
            self._looking.start()
        self._look_for_listeners()
        places = [f"({each.pose.position.x:.2f}, {each.pose.position.y:.2f})" for each in poses]
        self._log.info(f"navigating to {places[-1] if places else 'no pose'}")

    def _look_for_listeners(self) -> None:
        self._heard = self.current is not None and self.current.action.server.feedback_is_heard()
        self._tree_log.follow(self._run.tree if self._run else None)

    def _on_state(self, run: TreeRun) -> None:
        """Settle the current goal when its run has ended."""
        if run.under_way or run is not self._run or self.current is None:
            return
        goal, self.current, self._run = self.current, None, None
        self.ending.append(goal)
        self._reviewing.start(0.0)
        self._looking.stop()
        self._look_for_listeners()
        reason = self._why_ended(run)
        goal.conclude(reason, self._take_error_code(run.tree), run.state is RunState.SUCCESS)
        if run.state in (RunState.SUCCESS, RunState.IDLE):
            self._log.info(reason or "the goal is reached")
        else:
            self._log.error(f"the navigation failed: {reason}")

    def _why_ended(self, run: TreeRun) -> str:
        if run.state is RunState.SUCCESS:
            return ""
        if run.state is RunState.IDLE:
            return self._stop_reason
        cause = run.error or self._notes.overruled or run.tree.failure
        return str(cause or f"the tree was {run.state.name}")

    def _take_error_code(self, tree: Tree) -> int:
        board, keys = tree.blackboard, self._settings.error_code_names
        codes = [board.get(key) for key in keys]
        board.update(dict.fromkeys(keys, 0))
        return min((code for code in codes if type(code) is int and 0 < code < 2**16), default=0)
