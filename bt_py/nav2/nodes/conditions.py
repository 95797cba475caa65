"""Nav2's conditions. Those that rest on a topic fail for lack of data when it is silent."""

from __future__ import annotations

from typing import Any, ClassVar

from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import Condition
from bt_py.core.engine.state import MOMENT, State, Until
from bt_py.core.result import No
from bt_py.nav2.nodes.ports import PATH, POSE, option
from bt_py.nav2.nodes.watching import GoalWatcher, Remembering
from bt_py.nav2.robot.geometry import distance
from bt_py.nav2.robot.shared import Located, UsesTransforms, nav2_shared
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.options import SECONDS
from bt_py.ros.resources import resources_of

_HARD_BRAKING = -10.0
_CHARGING = 1  # BatteryState.POWER_SUPPLY_STATUS_CHARGING


class GoalUpdated(GoalWatcher, Condition):
    """Holds once for each new goal that comes while the control above it is running."""

    def check(self) -> bool:
        entered = self.just_entered()
        return self.goal_changed() and not entered


class GlobalUpdatedGoal(GoalWatcher, Condition):
    """Holds on the first tick of a run, and then once for each new goal."""

    def check(self) -> bool:
        return self.goal_changed()


class TimeExpired(Remembering, Condition):
    """Holds once every `seconds`, counted from when the control above it was entered."""

    seconds = option(float, 1.0, "the period")
    memory: Any = State(None, until=Until.HALTED, saved_as=MOMENT)

    def check(self) -> bool:
        clock, entered = self.context.clock, self.just_entered()
        expired = not entered and clock.passed(self.seconds, since=self.memory)
        if entered or expired:
            self.memory = clock.now()
        return expired


class PathExpiringTimer(Remembering, Condition):
    """Holds once each time that the path has stayed the same for `seconds`."""

    seconds = option(float, 1.0, "the period")
    path = option(PATH, None, "the path to watch")
    _since: Any = State(None, until=Until.HALTED, saved_as=MOMENT)

    def check(self) -> bool:
        clock, changed = self.context.clock, self.changed(self.path)
        expired = not changed and clock.passed(self.seconds, since=self._since)
        if changed or expired:
            self._since = clock.now()
        return expired


class DistanceTraveled(Located, Remembering, Condition):
    """Holds once for each `distance` moved since the control above it was entered."""

    distance = option(float, 1.0, "metres, in a straight line")

    def check(self) -> bool:
        pose, entered = self.robot_pose(), self.just_entered()
        moved = not entered and distance(self.memory, pose) >= self.distance
        if entered or moved:
            self.memory = pose
        return moved


class GoalReached(Located, Condition):
    """Holds while the robot is within the parameter `goal_reached_tol` of the goal."""

    goal = option(POSE, None, "the goal")

    def check(self) -> bool | No:
        goal = self.goal
        if goal is None:
            return self.no("there is no goal")
        gap = distance(goal, self.robot_pose(goal.header.frame_id))
        return gap <= self.transforms.settings.goal_reached_tol


class ArePosesNear(UsesTransforms, Condition):
    """Holds if two poses are within `tolerance` of each other."""

    ref_pose = option(POSE, None, "one pose")
    target_pose = option(POSE, None, "the other")
    global_frame = option(str, "", "where poses of different frames are compared")
    tolerance = option(float, 0.5, "metres")

    def check(self) -> bool | No:
        one, other = self.ref_pose, self.target_pose
        if one is None or other is None:
            return self.no("a pose is missing")
        if one.header.frame_id != other.header.frame_id:
            frame = self.global_frame or self.transforms.settings.global_frame
            one, other = (self.transforms.convert(each, frame) for each in (one, other))
        return bool(distance(one, other) <= self.tolerance)


class TransformAvailable(UsesTransforms, Condition):
    """Holds while TF has a fresh transform between two frames."""

    child_frame = Input(str, name="child", description="one frame")
    parent_frame = Input(str, name="parent", description="the other")

    def check(self) -> bool:
        return self.transforms.pose(self.parent_frame, self.child_frame) is not None


class InitialPoseReceived(Condition):
    """Holds if its flag is set."""

    initial_pose_received = option(bool, "{initial_pose_received}", "the flag")

    def check(self) -> bool:
        return bool(self.initial_pose_received)


class IsStuck(Condition):
    """Holds while odometry shows braking harder than 10 m/s², as in a collision."""

    reads_topic = True

    def __init__(self) -> None:
        self._odometry = nav2_shared(self.context).odometry()

    def check(self) -> bool:
        return self._odometry.acceleration() < _HARD_BRAKING


class _Battery(Condition):
    reads_topic = True
    battery_topic = option(str, "/battery_status", "a sensor_msgs/BatteryState topic")
    max_age = Input(SECONDS, default=5.0, description="seconds after which a message is no data")

    def __init__(self) -> None:
        self._source: tuple[str, float] | None = None
        self._connect()

    def _connect(self) -> None:
        if self._source != (self.battery_topic, self.max_age):
            topic, max_age = self._source = (self.battery_topic, self.max_age)
            settings = FeedSettings(topic, "sensor_msgs/msg/BatteryState", max_age)
            self._feed = resources_of(self.context).feed(settings)

    def reading(self, field: str) -> Any:
        self._connect()
        return self._feed.refuse_nan(getattr(self._feed.real(), field))


class IsBatteryLow(_Battery):
    """Holds while the battery is at or below `min_battery`."""

    min_battery = option(float, 0.0, "a fraction from 0 to 1, or volts")
    is_voltage = option(bool, False, "compare the voltage and not the percentage")

    def check(self) -> bool:
        level = self.reading("voltage" if self.is_voltage else "percentage")
        return bool(level <= self.min_battery)


class IsBatteryCharging(_Battery):
    """Holds while the battery says that it is charging."""

    def check(self) -> bool:
        return bool(self.reading("power_supply_status") == _CHARGING)


class AreErrorCodesPresent(Condition):
    """Holds if an error code is one of those listed."""

    error_code = option(int, 0, "the code")
    error_codes_to_check = option(list[int], None, "the codes, as in 104;105")
    usual: ClassVar[tuple[int, ...]] = ()

    def check(self) -> bool:
        return self.error_code in (self.error_codes_to_check or self.usual)


class WouldAControllerRecoveryHelp(AreErrorCodesPresent):
    """Holds if the controller ran out of patience, progress or commands, or does not know why."""

    usual = (100, 104, 105, 106)


class WouldAPlannerRecoveryHelp(AreErrorCodesPresent):
    """Holds if the planner timed out, found no path, or does not know why."""

    usual = (200, 207, 208, 300, 307, 308)


class WouldASmootherRecoveryHelp(AreErrorCodesPresent):
    """Holds if the smoother timed out, failed, made a colliding path, or does not know why."""

    usual = (500, 502, 503, 504)
