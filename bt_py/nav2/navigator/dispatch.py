"""Decides which client's goal the tree is working on, and how each one ends."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from bt_py.core.errors import NoData, TreeError
from bt_py.core.status import RUNNING, SUCCESS, Status
from bt_py.core.tree import Tree
from bt_py.nav2.navigator.feedback import Feedback
from bt_py.nav2.navigator.serving import ClientGoal
from bt_py.nav2.navigator.tree_log import TreeLog
from bt_py.nav2.nodes.ports import PATH, empty
from bt_py.nav2.robot.geometry import is_finite
from bt_py.nav2.robot.shared import robot, transforms

if TYPE_CHECKING:
    from bt_py.nav2.navigator.node import Navigator

_REVIEW = 0.01
_LOOK_AROUND = 0.25


class Dispatcher:
    """A goal waits for TF, runs, and is answered once the goals that its tree sent have ended."""

    def __init__(self, navigator: Navigator) -> None:
        self.waiting: ClientGoal | None = None
        self.current: ClientGoal | None = None
        self.ending: list[ClientGoal] = []
        self._navigator, self._runner, self._log = navigator, navigator.runner, navigator.log
        self._robot, self._transforms = robot(navigator.host), transforms(navigator.host)
        self._tree_log = TreeLog(navigator.host)
        self._feedback: Feedback | None = None
        self._heard = False
        self._preempted_at = 0.0
        self._reviewing = navigator.ros.loop.timer(_REVIEW, self.review)
        self._looking = navigator.ros.loop.timer(_LOOK_AROUND, self._look_for_listeners)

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
        if any(goal and goal.handle.is_cancel_requested for goal in (self.current, self.waiting)):
            self.stop("the navigation was cancelled")
        if self.waiting is not None:
            self._admit(self.waiting)
        ledger, now = self._navigator.ros.goals, time.monotonic()
        for goal in list(self.ending):
            if ledger.blocker() is None or now - goal.since >= ledger.cancel_timeout:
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
        self._finish("IDLE", reason)

    def answer_all(self) -> None:
        """Answer the goals that have ended, without waiting for the servers any longer."""
        while self.ending:
            self.ending.pop().answer()

    def after_tick(self, status: Status) -> None:
        """Hear a tick's result."""
        tree, followed = self._runner.tree, self._robot.followed_plan_asked_at
        assert tree is not None
        if self._robot.overruled is not None:
            self._finish("FAILURE", str(self._robot.overruled))
        elif status is RUNNING:
            if self._heard and self._feedback is not None:
                self._feedback.publish()
        elif status is SUCCESS and followed is not None and followed < self._preempted_at:
            self._preempted_at = 0.0  # the robot is at the old goal, not the new one
            self._runner.stop()
            self._runner.run(tree)
        elif status is SUCCESS:
            self._finish("SUCCESS")
        else:
            self._finish(status.name, str(tree.failure or f"the tree was {status.name}"))

    def after_error(self, error: TreeError) -> None:
        """Hear that the tree has raised."""
        self._finish("ERROR", str(error))

    def _refuse(self, goal: ClientGoal, reason: str) -> None:
        self._log.warning(f"a goal of {goal.action.kind.name} is not run: {reason}")
        goal.conclude(reason)
        goal.answer()

    def _admit(self, goal: ClientGoal) -> None:
        """Start a goal, or let it wait. Nothing is changed before it is known to be good."""
        action, settings = goal.action, self._navigator.settings
        try:
            file = action.file_for(goal.handle.request.behavior_tree)
            if self.current is not None and file != action.file:
                raise TreeError(f"it names another tree than {action.file}, which is running")
            poses = self._poses(goal)
            tree = action.load(file, settings.always_reload_bt_xml and self.current is None)
        except NoData as error:
            patience = max(settings.transform_tolerance, settings.tf_max_age)
            if time.monotonic() - goal.since < patience:
                return
            self._refuse(goal, str(error))
        except TreeError as error:
            self._refuse(goal, str(error))
        else:
            self._start(goal, tree, poses)
        self.waiting = None

    def _poses(self, goal: ClientGoal) -> list[Any]:
        request, settings = goal.handle.request, self._navigator.settings
        poses = request.poses if goal.action.kind.several else [request.pose]
        if not all(map(is_finite, poses)):
            raise TreeError("a pose has a NaN or an infinity in it")
        if not all(pose.header.frame_id for pose in poses):
            raise TreeError("a pose has no header.frame_id")
        self._transforms.pose(settings.global_frame, settings.robot_base_frame)
        return [self._transforms.convert(pose, settings.global_frame) for pose in poses]

    def _start(self, goal: ClientGoal, tree: Tree, poses: list[Any]) -> None:
        settings, board = self._navigator.settings, tree.blackboard
        if goal.action.kind.several:
            board[settings.goals_blackboard_id] = poses
        else:
            board[settings.goal_blackboard_id] = poses[0]
        board["number_recoveries"] = 0
        old, self.current = self.current, goal
        self._feedback = Feedback(goal, tree, settings)
        if old is not None:
            self._preempted_at = time.monotonic()
            old.conclude("a newer goal has taken its place")
            old.answer()
        else:
            board[settings.path_blackboard_id] = empty(PATH)
            self._robot.overruled = self._robot.followed_plan_asked_at = None
            self._robot.plan_asked_at, self._preempted_at = None, 0.0
            tree.context.failure = None
            self._navigator.reporter.watch(tree)
            self._navigator.reporter.set_status("RUNNING")
            self._runner.run(tree)
            self._looking.start()
        self._look_for_listeners()
        places = [f"({each.pose.position.x:.2f}, {each.pose.position.y:.2f})" for each in poses]
        self._log.info(f"navigating to {places[-1] if places else 'no pose'}")

    def _look_for_listeners(self) -> None:
        self._heard = self.current is not None and self.current.action.feedback_is_heard()
        self._tree_log.follow(self._runner.tree)

    def _finish(self, status: str, reason: str = "") -> None:
        goal, tree, self.current = self.current, self._runner.tree, None
        if goal is None or tree is None:
            return
        self.ending.append(goal)
        self._reviewing.start(0.0)
        self._looking.stop()
        try:
            self._runner.stop()
        except TreeError as error:
            status, reason = "ERROR", str(error)
        self._look_for_listeners()
        goal.conclude(reason, self._take_error_code(tree), reached=status == "SUCCESS")
        self._navigator.reporter.set_status(status, reason if status == "ERROR" else "")
        if status in ("SUCCESS", "IDLE"):
            self._log.info(reason or "the goal is reached")
        else:
            self._log.error(f"the navigation failed: {reason}")

    def _take_error_code(self, tree: Tree) -> int:
        board, keys = tree.blackboard, self._navigator.settings.error_code_names
        codes = [board.get(key) for key in keys]
        board.update(dict.fromkeys(keys, 0))
        return min((code for code in codes if type(code) is int and 0 < code < 2**16), default=0)
