"""The executor's part in a test: its own missions and checkpoints, with no timer and no file."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from bt_py.core.errors import TreeError
from bt_py.core.run import RunOwner, RunState, TreeRun
from bt_py.core.status import RUNNING, Status
from bt_py.executor.checkpoints import Checkpoints
from bt_py.executor.checkpoints.journal import Journal
from bt_py.executor.control import RunControl
from bt_py.executor.missions.inputs import inputs_of, installed_type
from bt_py.executor.missions.mission import Mission, make_mission
from bt_py.ros.config.settings import ExecutorSettings
from bt_py.testing.errors import UsageError, refuse
from bt_py.testing.missions import SentMission, make_request
from bt_py.testing.robot import PlayedRobot
from bt_py.testing.trees import Trees, TreeUnderTest, Wanted
from bt_py.transport.goal_protocol import Outcome

__tracebackhide__ = True
T = TypeVar("T")
_REPLIES_TO_A_CANCEL = 3
"""The goal's acknowledgement, the cancel's reply and the result each take a pass of the loop."""


class PlayedExecutor(RunOwner):
    """Has one current tree. Unlike on a robot, that starts again when it has finished."""

    current: TreeUnderTest

    def __init__(self, robot: PlayedRobot, settings: ExecutorSettings, trees: Trees) -> None:
        self.trees = trees
        self.sent: list[SentMission] = []
        self.ended: TreeUnderTest | None = None
        """The mission's own tree, if the current one is its clean-up."""
        self._robot, self._settings = robot, settings
        self._checkpoints = Checkpoints(robot.ros, settings)
        self._checkpoints.open(Journal())
        self._control = RunControl(robot.ros, self._checkpoints, trees, trees.copy, self._on_adopt)
        self._missions = self._control.missions
        self._unanswered: list[SentMission] = []
        self._mission_trees: list[Wanted] = []
        """The tree of the last goal, and its clean-up."""
        self._may_repeat = False

    @property
    def is_cleaning_up(self) -> bool:
        """Whether a clean-up is running, or is waiting for its mission's goals to end."""
        return any(goal.is_cleaning_up for goal in self._missions.begun())

    def begin(self, wanted: Wanted) -> None:
        """Run a fresh tree, with no mission."""
        self._control.adopt(self.trees.take(wanted))
        if not self._control.recover():
            self._control.start()
            self.catch_up()

    def send(self, name: str, goal: Mapping[str, Any]) -> SentMission:
        """Send a goal to a mission."""
        mission = self._served.get(name) or refuse("mission", name, self._served)
        inputs_of(self._settings, name, mission.type)
        order = mission.order(request := make_request(mission, goal))
        self._mission_trees = [Wanted(order.tree, tuple(order.keys))]
        if mission.options.clean_up:
            self._mission_trees.append(Wanted(mission.options.clean_up, None))
        for wanted in self._mission_trees:
            self.trees.prepare(wanted)
        if not self._missions.actions:
            self._checkpoints.discard()
            self._open_missions()
        sent = SentMission(self._robot.transport.graph, mission, self.cancel)
        self.sent.append(sent)
        if self._missions.accepts(mission):
            self._unanswered.append(sent)
            self._missions.receive(mission, mission.server.restore(sent.id, request, False))
            self.catch_up()
        else:
            sent.outcome = Outcome.REJECTED
        return sent

    def tick(self) -> Status:
        """Tick the current tree. While the next waits for cancelled goals, nothing is ticked."""
        if self.current.run.state is RunState.PAUSED:
            raise UsageError("a paused tree is not ticked: resume() it, or advance() the clock")
        status = self._step(self._tick)
        assert status is not None
        return status

    def verdict(self, run: TreeRun, status: Status) -> Status:
        if (goal := self._missions.current) is None:
            return RUNNING
        self._missions.send_feedback()
        for misfit in goal.replies.misfits.values() if goal.replies else ():
            raise TreeError(misfit)
        return self._missions.verdict(run, status)

    def cancel(self) -> None:
        """Act on a client's cancel."""
        self._step(self._missions.review)

    def halt(self) -> None:
        """Cancel the mission that has begun, or else halt the tree."""
        begun = {goal.handle.id for goal in self._missions.begun()}
        if sent := next((each for each in self._unanswered if each.id in begun), None):
            sent.cancel()
        else:
            self._step(lambda: self.current.run.stop())

    def pause(self) -> None:
        """Do as `~/pause` does."""
        self._step(lambda: (self._missions if self._missions.begun() else self.current.run).pause())

    def resume(self) -> None:
        """Do as `~/resume` does."""
        if self._missions.paused or self._missions.waits_for_operator:
            self._missions.resume()
        elif self.current.run.state is RunState.PAUSED:
            self.current.run.resume()
        else:
            raise UsageError("nothing to resume: the tree is not paused")
        self.catch_up()

    def start(self) -> None:
        """Do as `~/start` does."""
        self._step(self._control.start)

    def stop(self) -> None:
        """Do as `~/stop` does."""
        self._step(self._control.stop)

    def restart(self, crash: bool) -> None:
        """End the process, and start another. Raise TreeError if its checkpoint is refused."""
        checkpoints, missions, old = self._checkpoints, self._missions, self.current
        has_missions = bool(missions.actions)
        is_at_work = old.tree.root.node_status is RUNNING or old.run.state is RunState.PAUSED
        if not (has_missions or is_at_work):
            checkpoints.discard()  # it has not begun, or has finished
        checkpoints.save_keys()  # the test may have corrected one
        if not crash:
            self._may_repeat = False
            self._step(lambda: self._control.leave("the executor is shutting down"))
            checkpoints.save()
        saved = Journal(dict(checkpoints.journal.parts))
        missions.close()
        self._listen()
        checkpoints.close()
        self.trees.drop_all()
        self._robot.topics.restart()
        checkpoints.open(saved)
        if has_missions:
            self._come_up_with_missions()
        else:
            self.begin(old.wanted)
        if checkpoints.saved_run() is not None and self.current.run.state is not RunState.PAUSED:
            raise TreeError(checkpoints.undecided)

    def _come_up_with_missions(self) -> None:
        self._control.adopt(self.trees.take(self._mission_trees[0]))  # it shows the kept keys
        self._may_repeat = False
        for wanted in self._mission_trees[1:]:
            self.trees.prepare(wanted)
        self._open_missions()
        self.catch_up()

    @cached_property
    def _served(self) -> dict[str, Mission]:
        settings, types = self._settings, self._robot.transport
        return {
            key: make_mission(key, settings, installed_type(it.type) or types.action_type(it.type))
            for key, it in settings.missions.items()
        }

    def _open_missions(self) -> None:
        self._missions.open(list(self._served.values()))
        self._missions.activate()

    def _on_adopt(self, run: TreeRun) -> None:
        new = self.trees.of_run[run]
        self.ended = self.current if new.is_clean_up else None
        self.current, self._may_repeat = new, not new.is_clean_up
        self._checkpoints.events.follow(run.tree.blackboard)

    def _tick(self) -> Status | None:
        if self.current.run.under_way:
            return self.current.run.tick(self)
        if why := self._missions.waits_for_operator:
            raise UsageError(f"nothing runs, since {why}: call start()")
        if not (self._missions.ending or self._missions.waiting):
            raise UsageError("no mission is under way: send() one")
        return RUNNING

    def _step(self, step: Callable[[], T]) -> T:
        """Deliver the servers' replies, take a step, and raise what the tree raised."""
        self._robot.advance(0.0)
        self.catch_up()
        run = self.current.run
        was_under_way = run.under_way
        outcome = step()
        error = run.error if was_under_way else None
        self._robot.ros.goals.watch_finishing()
        if not isinstance(outcome, Status) or not run.under_way:  # a tick has sent its own
            run.resources.drop_requests()
            run.resources.send_requests()
        self.catch_up()
        if error is not None:
            raise error
        return outcome

    def catch_up(self) -> None:
        """Give the answers that are due, and start the tree whose turn it is."""
        missions = self._missions
        for _ in range(_REPLIES_TO_A_CANCEL):
            if missions.ending:
                self._robot.advance(0.0)
                missions.review()
        self._listen()
        run = self.current.run
        is_busy = missions.begun() or missions.waiting or missions.waits_for_operator
        if run.state is RunState.STARTING:
            run.start()
        elif not run.under_way and self._may_repeat and not is_busy:
            if not missions.actions:
                self._checkpoints.follow(run)
            run.start()

    def _listen(self) -> None:
        for sent in self._unanswered:
            sent.listen()
        self._unanswered = [sent for sent in self._unanswered if sent.outcome is None]
