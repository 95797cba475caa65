"""The executor's rules for goals: one mission at a time, each with a fresh run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from logging import INFO
from typing import Any, Protocol

from bt_py.core.data.blackboard import Blackboard
from bt_py.core.errors import TreeError
from bt_py.core.run import RunState, TreeRun, as_tree_error
from bt_py.core.snapshot import own_entries
from bt_py.core.status import SUCCESS, Status
from bt_py.executor.checkpoints import Checkpoints
from bt_py.executor.checkpoints.restoring import restore_key
from bt_py.executor.missions.goal import ENDS, End, MissionGoal
from bt_py.executor.missions.late_replies import LateReplies
from bt_py.executor.missions.mission import Mission
from bt_py.executor.missions.replies import FEEDBACK_PERIOD, Replies
from bt_py.executor.missions.saved_goals import SavedGoals
from bt_py.executor.missions.server import CANCELLED, REPLACED, GoalServer
from bt_py.monitor.log.values import brief
from bt_py.ros.runtime import RosRuntime

KEEP_RESULTS = 900.0
_CLEAN_UP_CAUSES = {CANCELLED: "cancelled", REPLACED: "replaced"}
_INTERRUPTED = "an interrupted mission may be half done"


class RunFactory(Protocol):
    """Makes the missions' runs. The executor has one kind, and the test kit another."""

    def check(self, mission: Mission, tree: str) -> None:
        """Raise TreeError if a goal of this mission cannot ask for this tree."""

    def build(self, mission: Mission, tree: str, is_clean_up: bool) -> TreeRun:
        """Return a run that has only the initial values, or raise."""

    def discard(self, run: TreeRun) -> None:
        """Release a run that was never adopted."""


class Missions(GoalServer[Mission, MissionGoal]):
    """Serves `missions`. A mission starts only when the goals of the one before it have ended.

    `adopt` gets each new run, and starts it once it is STARTING.
    A mission whose client has been answered never goes on, and one that can go on is not answered.
    """

    goal_class = MissionGoal

    def __init__(
        self,
        ros: RosRuntime,
        runs: RunFactory,
        checkpoints: Checkpoints,
        adopt: Callable[[TreeRun], None],
    ) -> None:
        super().__init__(ros)
        self.paused = False
        """While it is set, a mission or a clean-up that takes over from a paused one begins so."""
        self.last: dict[str, Any] | None = None
        """Describes the last mission that has run and has been answered."""
        self.on_change: Callable[[], None] = lambda: None
        """Is called whenever its goals, or how they stand, may have changed."""
        self.on_end: Callable[[RunState], None] = lambda state: None
        """Is told how each mission's tree has ended, once any clean-up is over."""
        self._runs, self._checkpoints, self._adopt = runs, checkpoints, adopt
        self._saved = SavedGoals(ros, checkpoints)
        self._is_interrupted = False
        self._feedback = ros.loop.timer(FEEDBACK_PERIOD, self.send_feedback)

    def open(self, missions: Sequence[Mission]) -> None:
        """Serve the actions, with the goals from before a restart. None of those goes on yet."""
        for mission in missions:
            self.serve(mission, KEEP_RESULTS, keeps_goals=self._checkpoints.enabled)
        self.waiting = self._saved.restore({mission.key: mission for mission in missions})
        self.last = self._saved.last_mission()
        self._is_interrupted = bool(self.waiting)
        self.recover()
        self.on_change()

    def activate(self) -> None:
        """Accept goals, unless an operator has to decide first."""
        self.active = True
        self.review()
        self._report_wait()
        if not self.waits_for_operator:
            self._log.info(f"waiting for a goal on {self._action_names()}")

    def deactivate(self, reason: str) -> None:
        """Stop the robot. What can go on from a checkpoint is paused, and its client waits."""
        self.active = False
        if not self._checkpoints.enabled:
            super().stop(reason)
            self._give_up(reason)
        elif self._working():
            self.pause()
            if not self._checkpoints.can_resume():
                self._give_up(reason)
        self._is_interrupted = bool(self._working() or self.waiting)
        self.on_change()

    def close(self, at_exit: bool = False) -> None:
        """Serve no more. A goal that is in the checkpoint as unfinished gets no answer."""
        self._checkpoints.leave()
        self._checkpoints.journal.flush()
        self.ending = [goal for goal in self.ending if self._is_settled(goal)]
        self.current, self.waiting = None, []
        self.paused = self._is_interrupted = False
        self._feedback.stop()
        super().close(at_exit)

    # The operator.

    @property
    def waits_for_operator(self) -> str:
        """Why no mission starts and goals are rejected, if that is so."""
        return self._checkpoints.undecided or (_INTERRUPTED if self._is_interrupted else "")

    def start_afresh(self) -> str:
        """Discard an interrupted mission, and go on with the queue and with new goals."""
        if not self.waits_for_operator:
            raise TreeError(f"a mission starts with a goal on {self._action_names()}")
        self._give_up("the operator discarded it")
        self._decide()
        return f"waiting for a goal on {self._action_names()}"

    def pause(self) -> None:
        """Pause the current mission, and any that takes over from it."""
        if not self._working() and not self.waiting:
            raise TreeError("nothing to pause: no mission is under way")
        self.paused = True
        if self.current is not None and self.current.run is not None:
            self.current.run.pause()
        self.on_change()

    def resume(self) -> None:
        """Go on after a pause or a restart."""
        if not self.active:
            raise TreeError("the node is not active")
        if not (self.paused or self.current or self.waits_for_operator):
            raise TreeError("nothing to resume: no mission is paused")
        if any(goal.has_begun for goal in self.waiting):
            raise TreeError(f"nothing to resume: {self._why_wait()}")
        if self.current is not None and self.current.run is not None:
            self.current.run.resume()
        self._decide()

    def stop(self, reason: str) -> None:
        """End every goal, with no clean-up."""
        super().stop(reason)
        self._give_up(reason)
        self._decide()

    def _decide(self) -> None:
        self.paused = self._is_interrupted = False
        if self._checkpoints.undecided:
            self._checkpoints.discard()
        self.review()

    def _give_up(self, reason: str) -> None:
        """End the mission that has begun, wherever it stands."""
        for goal in [each for each in self.waiting if each.has_begun] + self.begun():
            if goal.clean_up is not None and goal.clean_up is not goal.run and goal.message is None:
                self._checkpoints.discard()
                self._runs.discard(goal.clean_up)
                self._settle(goal, f"was not run: {reason}")
            self._end(goal, reason)

    def _working(self) -> bool:
        return self.current is not None or any(goal.is_cleaning_up for goal in self.ending)

    # A goal's way in.

    def accepts(self, action: Mission) -> bool:
        self.review()
        reason = self._why_not(action)
        if reason:
            self._log.warning(f"a goal of {action.name} is rejected: {reason}")
        return not reason

    def _why_not(self, mission: Mission) -> str:
        if not self.active:
            return "the node is not active"
        if self.waits_for_operator:
            return self._why_wait()
        options = mission.options
        if options.when_busy == "reject" and (others := self.begun() + self.waiting):
            return f"{others[0].action.key} is under way"
        queued = sum(goal.action is mission for goal in self.waiting)
        if options.when_busy == "queue" and queued >= options.queue_size:
            return f"{queued} goals are queued already"
        return ""

    def _why_wait(self) -> str:
        advice = "~/resume, or ~/start to discard it" if self._working() else "~/start to go on"
        return f"{self.waits_for_operator}; check the robot, and call {advice}"

    def _report_wait(self) -> None:
        if self.waits_for_operator:
            self._log.warning(
                f"no mission starts, and goals are rejected, since {self._why_wait()}"
            )

    def _action_names(self) -> str:
        return ", ".join(mission.server.name for mission in self.actions)

    def _line_up(self, goal: MissionGoal) -> None:
        mission = goal.action
        if reason := self._why_not(mission):
            raise TreeError(reason)
        goal.take_order(mission.order(goal.handle.request))
        self._runs.check(mission, goal.order.tree)  # a bad goal replaces nothing
        self._saved.add(goal)
        if mission.options.when_busy != "replace":
            self.waiting.append(goal)
            return
        older = [each for each in self.waiting if each.action.options.when_busy == "replace"]
        self.waiting.insert(0, goal)
        for each in [*older, *filter(None, [self.current])]:
            if not each.is_cleaning_up:
                self._end(each, REPLACED)

    def _cancel(self, goal: MissionGoal) -> None:
        if not goal.is_cancelled:
            goal.is_cancelled = True
            if not (goal is self.current and goal.is_cleaning_up):
                self._end(goal, CANCELLED)
            self._saved.update(goal)

    def review(self) -> None:
        for goal in self.ending:
            self._take_late_replies(goal)
        for goal in [each for each in self.ending if each.is_cleaning_up]:
            if self.active and goal.late_replies is None:
                assert goal.clean_up is not None
                self.ending.remove(goal)
                self._begin(goal, goal.clean_up)
        super().review()
        if self.current is None and not self.ending:
            self.paused = False
            self._is_interrupted &= bool(self.waiting)
        self.on_change()

    # Its run.

    def _may_start(self, goal: MissionGoal) -> bool:
        return self.active and not (self.begun() or self.waits_for_operator)

    def _start(self, goal: MissionGoal) -> None:
        if goal.has_begun:
            raise TreeError("it was interrupted, and its checkpoint is lost")
        run = self._build(goal)
        self._checkpoints.follow(run, goal=goal.handle.id.hex())
        self._begin(goal, run)

    def _build(self, goal: MissionGoal) -> TreeRun:
        """Build the tree that a goal is at, with the kept keys and then the goal's own."""
        mission, is_clean_up = goal.action, goal.end is not None
        if is_clean_up and not mission.options.clean_up:
            raise TreeError(f"the mission {mission.key} has no clean_up any more")
        name = mission.options.clean_up if is_clean_up else goal.order.tree
        run = self._runs.build(mission, name, is_clean_up)
        board, kept = run.tree.blackboard, self._checkpoints.kept
        board.inputs = list(goal.order.keys)
        kept.hand_to(board)
        board.update(
            {k: v for k, v in goal.order.keys.items() if not (goal.has_begun and k in kept.keys)}
        )
        goal.replies = Replies(mission.type, board, run.tree.context.enums)
        return run

    def _begin(self, goal: MissionGoal, run: TreeRun) -> None:
        self._adopt(run)
        self._follow(goal, run)
        self._feedback.start()
        if not self._is_interrupted:
            asked = f" with {brief(goal.order.keys)}" if goal.order.keys and not goal.end else ""
            run.tree.context.log(INFO, f"{goal.title} begins{asked}")
        run.prepare()
        if self.paused:
            run.pause()

    def recover(self) -> None:
        """Bring the saved run up PAUSED, if there is one that fits its tree."""
        checkpoints = self._checkpoints
        if (about := checkpoints.saved_run()) is None or self._working():
            return
        goal = next(
            (each for each in self.waiting if each.handle.id.hex() == about.get("goal")), None
        )
        try:
            if goal is None:
                raise TreeError("no goal of these missions is waiting for its run")
            run = self._build(goal)
        except Exception as error:
            checkpoints.refuse(str(as_tree_error(error)))
        else:
            if checkpoints.restore(run):
                self.waiting.remove(goal)
                self.paused = self._is_interrupted = goal.has_begun = True
                goal.clean_up = None if goal.end is None else run
                self._begin(goal, run)
                return
            self._runs.discard(run)
        if goal is not None:  # its client still needs to know how far it has come
            board = Blackboard(goal.order.keys)
            goal.has_begun, goal.replies = True, Replies(goal.action.type, board, {})
            checkpoints.restore_keys(board)

    def _on_state(self, run: TreeRun) -> None:
        if self.current is not None and self.current.run is run:
            self.paused |= run.state is RunState.PAUSED
        super()._on_state(run)
        self.on_change()

    def verdict(self, run: TreeRun, status: Status) -> Status:
        """Return a tick's status. A success whose result does not fit the action is an error."""
        goal = self.current
        if goal is not None and not goal.has_begun:
            goal.has_begun = True
            self._saved.update(goal)
        if status is SUCCESS and goal and goal.replies and goal.end is None:
            try:
                goal.replies.check_result()
            except TreeError as error:
                run.abort(error)
        return status

    def send_feedback(self, goal: MissionGoal | None = None) -> None:
        """Send the current mission's feedback, if it has changed."""
        goal = goal or self.current
        if goal is None or goal.replies is None:
            return
        feedback, misfits = goal.replies.new_feedback()
        if feedback is not None:
            goal.handle.publish_feedback(feedback)
        for misfit in misfits:
            self._log.error(f"mission '{goal.action.key}': {misfit}")

    # Its end.

    def _conclude(self, goal: MissionGoal, run: TreeRun, reason: str) -> None:
        self._feedback.stop()
        self.send_feedback(goal)
        goal.late_replies = LateReplies(run)
        self._checkpoints.discard()
        goal.log_end(run, reason)
        if goal.end is not None:
            is_done = run.state in (RunState.SUCCESS, RunState.SKIPPED)
            self._settle(goal, "" if is_done else f"{ENDS[run.state]}: {reason}")
            return
        goal.end = End(run.state, reason)
        goal.has_begun |= run.state is RunState.ERROR  # which its first tick may have raised
        cause = _CLEAN_UP_CAUSES.get(reason) if run.state is RunState.IDLE else None
        cause = "failed" if run.state is RunState.FAILURE else cause
        if not (goal.action.options.clean_up and goal.has_begun):
            self._settle(goal, "")
        elif cause is not None:
            self._prepare_clean_up(goal, run.tree.blackboard, cause)
        elif run.state in (RunState.SUCCESS, RunState.SKIPPED):
            self._settle(goal, "")
        else:
            self._settle(goal, "was not run")

    def _prepare_clean_up(self, goal: MissionGoal, board: Blackboard, cause: str) -> None:
        """Build and save it at once, so that no restart can find the mission itself unfinished."""
        assert goal.end is not None
        try:
            goal.clean_up = run = self._build(goal)
        except Exception as error:
            self._settle(goal, f"cannot be built: {as_tree_error(error)}")
            return
        for key, entry in own_entries(board):
            if entry.version:
                restore_key(run.tree.blackboard, key, entry.value)
        run.tree.blackboard.update(clean_up_cause=cause, clean_up_reason=goal.end.reason)
        self._checkpoints.follow(run, goal=goal.handle.id.hex())
        self._checkpoints.save()
        self._saved.update(goal)
        self._checkpoints.journal.commit()

    def _settle(self, goal: MissionGoal, trouble: str) -> None:
        """Make the result, and save it. `trouble` says what has become of the clean-up."""
        assert goal.end is not None
        goal.settle(trouble)
        if trouble:
            self._checkpoints.wait_for_operator(f"the clean-up of {goal.action.key} {trouble}")
            self._ros.loop.call_soon(self._report_wait)
        self._saved.update(goal)
        self.on_end(goal.end.state)

    def _take_late_replies(self, goal: MissionGoal) -> None:
        """Once a run's requests have ended, count those that have succeeded in spite of its end."""
        late = goal.late_replies
        if late is None or goal.run is None or not late.is_complete():
            return
        goal.late_replies = None
        if not (keys := late.take()):
            return
        if goal.clean_up is not None and goal.clean_up is not goal.run:
            for key in keys:
                value = goal.run.tree.blackboard.entry(key).value
                restore_key(goal.clean_up.tree.blackboard, key, value)
        self.send_feedback(goal)
        self._checkpoints.save()
        if goal.message is not None:
            goal.make_result()
            self._saved.update(goal)
        self._checkpoints.journal.commit()

    def _refuse(self, goal: MissionGoal, reason: str, result: Any = None) -> None:
        self._log.warning(f"a goal of {goal.action.name} is not run: {reason}")
        goal.refuse(reason)
        self._saved.update(goal)
        self.ending.append(goal)
        self._reviewing.start(0.0)

    def _is_settled(self, goal: MissionGoal) -> bool:
        """Tell whether it has its result, and no restart could bring it back."""
        return goal.message is not None and self._checkpoints.journal.is_on_disk(
            goal.commit, self.review
        )

    def _may_answer(self, goal: MissionGoal) -> bool:
        return self._is_settled(goal) and goal.late_replies is None

    def _answer(self, goal: MissionGoal) -> None:
        super()._answer(goal)
        if goal.has_begun:
            self.last = goal.describe_answer()
