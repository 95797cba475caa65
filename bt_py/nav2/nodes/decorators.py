"""Nav2's decorators that look at the goal, the path or the robot."""

from __future__ import annotations

from typing import Any

from bt_py.core.data.ports import Output
from bt_py.core.engine.base_nodes import Decorator
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.state import MOMENT, State, Until
from bt_py.core.errors import NoData, TreeError
from bt_py.core.result import Result
from bt_py.core.status import FAILURE, IDLE, RUNNING, SUCCESS
from bt_py.nav2.nodes.ports import PATH, POSE, POSES, empty, option
from bt_py.nav2.nodes.watching import GoalWatcher
from bt_py.nav2.robot.geometry import distance, length
from bt_py.nav2.robot.shared import Located, nav2_shared
from bt_py.transport.messages import nanoseconds


class _Pacer(Decorator):
    """Runs the child on entry, while it is RUNNING and when `due`; is RUNNING in between."""

    node_facts = Facts(senses=("due",))
    asynchronous = True

    def due(self, entered: bool) -> bool:
        raise NotImplementedError

    def tick(self) -> Result:
        entered = self.node_status is IDLE
        if self.due(entered) or entered or self.child.node_status is RUNNING:
            return self.child.execute()
        return RUNNING


class GoalUpdatedController(GoalWatcher, _Pacer):
    """Runs the child on entry and for each new goal."""

    def due(self, entered: bool) -> bool:
        # A goal that comes while the child is busy with the old one gets its turn afterwards.
        return self.child.node_status is not RUNNING and self.goal_changed()


class DistanceController(Located, _Pacer):
    """Runs the child on entry, and whenever the robot is `distance` from where it last did."""

    distance = option(float, 1.0, "metres, in a straight line")
    _mark: Any = State(None, until=Until.IDLE)
    _pose: Any = None

    def due(self, entered: bool) -> bool:
        self._pose = self.robot_pose()
        if entered:
            self._mark = self._pose
        return bool(distance(self._mark, self._pose) >= self.distance)

    def tick(self) -> Result:
        status = super().tick()
        if status is SUCCESS:
            self._mark = self._pose
        return status


class SpeedController(GoalWatcher, _Pacer):
    """Runs the child at a rate that grows with the robot's speed, and at once for a new goal."""

    min_rate = option(float, 0.1, "Hz, at min_speed")
    max_rate = option(float, 1.0, "Hz, at max_speed, and while there is no odometry")
    min_speed = option(float, 0.0, "metres a second")
    max_speed = option(float, 0.5, "metres a second")
    _since: Any = State(None, until=Until.IDLE, saved_as=MOMENT)
    _period = State(0.0, until=Until.IDLE)

    def __init__(self) -> None:
        self._odometry = nav2_shared(self.context).odometry()
        self._rates()

    def _rates(self) -> tuple[float, float]:
        if not (self.min_rate > 0 and self.max_rate > 0):
            raise TreeError("min_rate and max_rate must be above 0")
        return self.min_rate, self.max_rate

    def due(self, entered: bool) -> bool:
        clock = self.context.clock
        afresh = (self.child.node_status is not RUNNING and self.goal_changed()) or entered
        if not afresh and not clock.passed(self._period, self._since):
            return False
        slowest, fastest = self._rates()
        share = 1.0 if afresh else self._share_of_speed()
        self._since, self._period = clock.now(), 1 / (slowest + share * (fastest - slowest))
        return True

    def _share_of_speed(self) -> float:
        span = self.max_speed - self.min_speed
        try:
            over = self._odometry.speed() - self.min_speed
        except NoData:
            return 1.0
        return float(min(max(over / span, 0.0), 1.0) if span > 0 else over >= 0)


class GoalUpdater(Decorator):
    """Gives the child the pose last published on `goal_update`, if that is newer than the goal.

    It does the same for a list of goals and `goals_update`. An update lasts for one navigation.
    """

    node_facts = Facts(senses=("_update_goal",))
    input_goal = option(POSE, None, "the original goal")
    input_goals = option(POSES, None, "the original goals")
    output_goal = Output(POSE, description="the goal to use")
    output_goals = Output(POSES, description="the goals to use")

    def __init__(self) -> None:
        shared = nav2_shared(self.context)
        settings, self._lists = shared.settings, None
        self._poses = shared.updates("geometry_msgs/msg/PoseStamped", settings.goal_updater_topic)
        if "output_goals" in self.spec.ports:
            self._lists = shared.updates("nav_msgs/msg/Goals", settings.goals_updater_topic)

    def tick(self) -> Result:
        self._update_goal()
        return self.child.execute()

    def _update_goal(self) -> bool:
        goal, update = self.input_goal or empty(POSE), self._poses.get()
        is_updated = _is_newer(update, [goal])
        self.output_goal = update if is_updated else goal
        if self._lists is not None:
            goals, update = self.input_goals or [], self._lists.get()
            self.output_goals = update.goals if _is_newer(update, goals) and update.goals else goals
        return is_updated


def _is_newer(update: Any, goals: list[Any]) -> bool:
    stamp = nanoseconds(update.header.stamp) if update else 0
    return stamp > max((nanoseconds(goal.header.stamp) for goal in goals), default=0)


class PathLongerOnApproach(Decorator):
    """Runs the child if, near the goal, the path suddenly gets much longer. Else it succeeds."""

    node_facts = Facts(senses=("_sees_detour",))
    path = option(PATH, None, "the path to watch")
    prox_len = option(float, 3.0, "metres of path that count as near the goal")
    length_factor = option(float, 2.0, "how many times longer the new path must be")
    _old: Any = State((), until=Until.HALTED)
    _judged: Any = State(None, until=Until.HALTED)
    _detour = State(False, until=Until.HALTED)

    def tick(self) -> Result:
        status = self.child.execute() if self._sees_detour() else SUCCESS
        if status is SUCCESS or status is FAILURE:
            self._old, self._detour = self._judged or (), False
        return status

    def _sees_detour(self) -> bool:
        path = self.path
        new = path.poses if path else ()
        if new is not self._judged:
            self._judged, self._detour = new, self._is_detour(self._old, new)
        return self._detour

    def _is_detour(self, old: Any, new: Any) -> bool:
        if not old or not new or len(old) == len(new) or old[-1].pose != new[-1].pose:
            return False
        short = length(old)
        return bool(short < self.prox_len and length(new) > self.length_factor * short)
