"""Nav2's conditions. Those that rest on a topic fail for lack of data when it is silent."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from bt_py.core.data.ports import Input
from bt_py.core.engine.base_nodes import Condition, StatefulAction
from bt_py.core.engine.facts import Facts
from bt_py.core.engine.state import MOMENT, State, Until
from bt_py.core.errors import NoData
from bt_py.core.result import No, Result
from bt_py.core.status import RUNNING, SUCCESS
from bt_py.nav2.nodes.paths import FollowsAlong
from bt_py.nav2.nodes.ports import PATH, POSE, TRACKING, option, peek_at
from bt_py.nav2.robot.geometry import distance, reaches
from bt_py.nav2.robot.shared import Located, UsesTransforms, nav2_shared
from bt_py.ros.config.feeds import FeedSettings
from bt_py.ros.config.options import SECONDS
from bt_py.ros.resources import resources_of

_HARD_BRAKING = -10.0
_CHARGING = 1  # BatteryState.POWER_SUPPLY_STATUS_CHARGING


class GoalReached(Located, Condition):
    """Holds while the robot is within the parameter `goal_reached_tol` of the goal."""

    goal = option(POSE, None, "the goal")

    def check(self) -> bool | No:
        goal = self.goal
        if goal is None:
            return self.no("there is no goal")
        gap = distance(goal, self.robot_pose(goal.header.frame_id))
        return gap <= self.transforms.settings.goal_reached_tol


class IsGoalNearby(FollowsAlong, Located, Condition):
    """Holds while less than `proximity_threshold` of the path is left."""

    path = option(PATH, None, "the path")
    proximity_threshold = option(float, 1.0, "metres along the path")
    max_robot_pose_search_dist = option(
        float, -1.0, "metres to search past the last match; a negative number searches all"
    )

    def check(self) -> bool | No:
        path, reach = peek_at(self, "path"), self.max_robot_pose_search_dist
        if not (path and path.poses):
            return self.no("there is no path")
        robot = self.robot_pose(path.header.frame_id)
        at = self.locate_on(path, robot, math.inf if reach < 0 else reach)
        return not reaches(path.poses, at, self.proximity_threshold)


class IsWithinPathTrackingBounds(Condition):
    """Holds unless FollowPath's feedback shows the robot too far from the path."""

    max_error_left = option(float, 0.5, "metres")
    max_error_right = option(float, 0.5, "metres")
    max_error_heading = option(float, 3.14, "radians")
    tracking_feedback = option(TRACKING, None, "FollowPath's output of this name")

    def check(self) -> bool | No:
        feedback = self.tracking_feedback
        if feedback is None:  # FollowPath has yet to start, and this node stands in front of it
            return True
        left = feedback.position_tracking_error or 0.0
        turn = feedback.heading_tracking_error or 0.0
        if math.isnan(left) or math.isnan(turn):
            raise NoData("no data in tracking_feedback: an error is NaN")
        is_near = -abs(self.max_error_right) <= left <= abs(self.max_error_left)
        if is_near and abs(turn) <= abs(self.max_error_heading):
            return True
        return self.no(f"the robot is {abs(left):.2f} m and {abs(turn):.2f} rad off the path")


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


class CheckStopStatus(StatefulAction):
    """Succeeds once the robot has stood still for `duration_stopped`, and fails if it moves."""

    reads_topic = True
    node_facts = Facts(acts=False, may_end_at_once=True, answers_anew=True)
    velocity_threshold = option(float, 0.01, "metres or radians a second")
    duration_stopped = option(float, 1000.0, "milliseconds")
    _since: Any = State(None, until=Until.IDLE, saved_as=MOMENT)

    def __init__(self) -> None:
        self._odometry = nav2_shared(self.context).odometry()

    def on_start(self) -> Result:
        if self.node_status is not SUCCESS:  # under a PipelineSequence, the time goes on
            self._since = self.context.clock.now()
        return self.on_running()

    def on_running(self) -> Result:
        if self._odometry.fastest_axis() >= self.velocity_threshold:
            return self.fail("the robot is moving")
        is_over = self.context.clock.passed(self.duration_stopped / 1000, self._since)
        return SUCCESS if is_over else RUNNING


class IsStopped(CheckStopStatus):
    """Kilted's name for CheckStopStatus. It is RUNNING while it waits, as it is there."""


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
        return self._feed.refuse_nan(getattr(self._feed.real(lazily=True), field))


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


class WouldARouteRecoveryHelp(AreErrorCodesPresent):
    """Holds if the route server timed out, found no route, or does not know why."""

    usual = (400, 404, 405)
